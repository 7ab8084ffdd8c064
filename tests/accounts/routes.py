"""Every route that the app serves, and requests that are sound enough to reach its view."""

import json
import re
from dataclasses import dataclass

from channels.routing import URLRouter
from django.core.files.base import ContentFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import URLResolver, get_resolver
from django.urls.resolvers import RoutePattern

from rollover_site.asgi import application
from sessions_app.api.urls import api

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")


@dataclass
class Route:
    template: str
    view: object

    @property
    def parameters(self):
        return {name for _, name in PARAMETER.findall(self.template)}

    @property
    def owner_only(self):
        return getattr(self.view, "owner_only", False)

    def path(self, values):
        """`values` are looked up by a parameter's name, and then by its type."""
        return PARAMETER.sub(
            lambda found: str(values.get(found[2]) or values[found[1] or "str"]), self.template
        )

    def body(self, method):
        """The least that the API's schema accepts, and its type."""
        operations = _schema["paths"].get(PARAMETER.sub(r"{\2}", self.template), {})
        content = operations.get(method.lower(), {}).get("requestBody", {}).get("content", {})
        if form := content.get("multipart/form-data"):
            files = {name: ContentFile("{}", "a.txt") for name in form["schema"]["required"]}
            return encode_multipart(BOUNDARY, files), MULTIPART_CONTENT
        schema = content.get("application/json", {}).get("schema", {})
        return json.dumps(_example(schema)), "application/json"


def _example(schema):
    if "$ref" in schema:
        schema = _schema["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    required = {name: _example(schema["properties"][name]) for name in schema.get("required", ())}
    simple = {"string": "standard", "integer": 1, "boolean": True, "array": []}
    return simple.get(schema.get("type"), required)


def _walk(patterns, prefix="/"):
    for entry in patterns:
        template = prefix + str(entry.pattern)
        assert isinstance(entry.pattern, RoutePattern) or not str(entry.pattern), template
        if isinstance(entry, URLResolver):
            yield from _walk(entry.url_patterns, template)
        else:
            yield Route(template, entry.callback)


def http_routes():
    # The API lists an address once for each method.
    return list({route.template: route for route in _walk(get_resolver().url_patterns)}.values())


def socket_routes():
    layer = application.application_mapping["websocket"]
    while not isinstance(layer, URLRouter):
        layer = getattr(layer, "inner", None) or layer.application
    return list(_walk(layer.routes))


_schema = api.get_openapi_schema(path_prefix="/api/")
