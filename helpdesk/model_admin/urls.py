from django.urls import include, path

from helpdesk.model_admin.views import labels, languages, model, signs
from helpdesk.triage.models import Scheme

label_patterns = [
    path("", labels.list_labels, name="labels"),
    path("new-topic/", labels.add, {"scheme": Scheme.TOPIC}, name="add-topic"),
    path("new-syndrome/", labels.add, {"scheme": Scheme.SYNDROME}, name="add-syndrome"),
    path("<int:pk>/", labels.show_label, name="label"),
    path("<int:pk>/edit/", labels.edit, name="edit-label"),
    path("<int:pk>/move/", labels.move, name="move-label"),
    path("<int:pk>/retire/", labels.retire, name="retire-label"),
    path("<int:pk>/restore/", labels.restore, name="restore-label"),
    path("<int:pk>/merge/", labels.merge, name="merge-label"),
]

sign_patterns = [
    path("", signs.list_signs, name="signs"),
    path("new/", signs.edit, name="add-sign"),
    path("<int:pk>/", signs.show_sign, name="sign"),
    path("<int:pk>/edit/", signs.edit, name="edit-sign"),
    path("<int:pk>/update/", signs.update, name="update-sign"),
    path("<int:pk>/switch-off/", signs.switch_off, name="switch-off-sign"),
    path("<int:pk>/switch-on/", signs.switch_on, name="switch-on-sign"),
    path("<int:pk>/withdraw-sign-off/", signs.withdraw_sign_off, name="withdraw-sign-off"),
]

language_patterns = [
    path("", languages.list_languages, name="languages"),
    path("<slug:code>/", languages.show_language, name="language"),
    path("<slug:code>/edit/<slug:section>/", languages.edit, name="edit-pack"),
    path("<slug:code>/export/", languages.download, name="export-pack"),
    path("<slug:code>/import/", languages.upload, name="import-pack"),
    path("<slug:code>/switch-on/", languages.switch_on, name="switch-on-language"),
    path("<slug:code>/switch-off/", languages.switch_off, name="switch-off-language"),
]

model_patterns = [
    path("", model.verdict, name="model"),
    path("accuracy/", model.accuracy, name="model-accuracy"),
    path("missed/", model.missed, name="model-missed"),
    path("controls/", model.controls, name="model-controls"),
    path("controls/withdraw/", model.withdraw, name="model-withdraw"),
    path("controls/restore/<int:pk>/", model.restore, name="model-restore"),
    path("controls/starter/", model.starter, name="model-starter"),
    path("controls/rebuild/", model.rebuild, name="model-rebuild"),
    path("controls/rebuild/progress/", model.progress, name="model-progress"),
]

urlpatterns = [
    path("labels/", include(label_patterns)),
    path("signs/", include(sign_patterns)),
    path("languages/", include(language_patterns)),
    path("model/", include(model_patterns)),
    path("miss-cost/", labels.miss_cost, name="miss-cost"),
]
