from django.urls import path

from . import built_in, example, imports, offers, overview, presets, providers, tools

urlpatterns = [
    path("settings/", overview.settings, name="settings"),
    path("settings/connect/", overview.ways_to_connect, name="connect"),
    path("settings/connect/key/", providers.connect_by_key, name="connect-key"),
    path("settings/connect/server/", providers.connect_by_address, name="connect-server"),
    path("settings/built-in/<int:number>/", built_in.built_in, name="built-in"),
    path("settings/built-in/<int:number>/use/", built_in.use, name="built-in-use"),
    path("settings/providers/<int:pk>/", providers.edit, name="provider-edit"),
    path("settings/providers/<int:pk>/models/", providers.choose_model, name="provider-models"),
    path("settings/providers/<int:pk>/delete/", providers.delete, name="provider-delete"),
    path("settings/models/", offers.add, name="model-add"),
    path("settings/models/test/", offers.test, name="model-test"),
    path("settings/models/<int:pk>/", offers.set_window, name="model-window"),
    path("settings/models/<int:pk>/default/", offers.make_default, name="model-default"),
    path("settings/models/<int:pk>/delete/", offers.delete, name="model-delete"),
    path("settings/folders/", tools.add_folder, name="folder-add"),
    path("settings/folders/<int:pk>/delete/", tools.delete_folder, name="folder-delete"),
    path("settings/mcp/", tools.save_servers, name="mcp-save"),
    path("settings/mcp/<int:pk>/test/", tools.test_server, name="mcp-test"),
    path("settings/allowed/<int:pk>/revoke/", tools.revoke, name="tool-revoke"),
    path("presets/", presets.index, name="presets"),
    path("presets/thresholds/", presets.thresholds, name="preset-thresholds"),
    path("presets/<slug:preset_id>/copy/", presets.copy, name="preset-copy"),
    path("presets/<slug:preset_id>/edit/", presets.edit, name="preset-edit"),
    path("presets/<slug:preset_id>/delete/", presets.delete, name="preset-delete"),
    path("example/", example.open_example, name="example"),
    path("import/", imports.upload, name="import"),
    path("import/progress/", imports.progress, name="import-progress"),
]
