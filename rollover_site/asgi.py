import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "rollover_site.settings")
pages = get_asgi_application()

# These import models, so Django must be set up first.
from channels.routing import ProtocolTypeRouter  # noqa: E402

from sessions_app.web.routing import sockets  # noqa: E402

application = ProtocolTypeRouter({"http": pages, "websocket": sockets})
