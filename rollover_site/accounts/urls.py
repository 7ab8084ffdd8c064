from django.contrib.auth.views import LogoutView
from django.urls import path

from . import signing_in, views

urlpatterns = [
    path("", views.account, name="account"),
    path("sign-in/", signing_in.SignInView.as_view(), name="sign-in"),
    path("sign-out/", LogoutView.as_view(next_page="sign-in"), name="sign-out"),
    path("join/<slug:secret>/", signing_in.join, name="join"),
    path("password/", views.set_password, name="set-password"),
    path("tokens/", views.create_token, name="create-token"),
    path("tokens/<int:pk>/revoke/", views.revoke_token, name="revoke-token"),
    path("invitations/", views.invite, name="invite"),
    path("invitations/<int:pk>/cancel/", views.cancel_invitation, name="cancel-invitation"),
    path("people/<int:pk>/remove/", views.remove_member, name="remove-member"),
]
