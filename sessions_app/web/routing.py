from channels.routing import URLRouter
from channels.security.websocket import WebsocketDenier
from channels.sessions import CookieMiddleware
from django.urls import path, re_path

from .consumers import SessionConsumer

sockets = CookieMiddleware(
    URLRouter(
        [
            path("sessions/<uuid:session_id>/socket/", SessionConsumer.as_asgi()),
            re_path("", WebsocketDenier.as_asgi()),
        ]
    )
)
