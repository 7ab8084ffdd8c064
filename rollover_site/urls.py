from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, connection
from django.http import HttpRequest, JsonResponse
from django.urls import include, path


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        connection.ensure_connection()
    except DatabaseError:
        return JsonResponse({"detail": "The database is not answering."}, status=503)
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("healthz", healthz),
    path("api/", include("sessions_app.api.urls")),
    path("accounts/", include("rollover_site.accounts.urls")),
    path("", include("sessions_app.web.setup.urls")),
    path("", include("sessions_app.web.urls")),
]
