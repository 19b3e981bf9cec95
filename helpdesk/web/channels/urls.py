from django.urls import path

from helpdesk.web.channels.attachments import attachment
from helpdesk.web.channels.phone import phone
from helpdesk.web.channels.window import send_template

urlpatterns = [
    path("attachments/<int:pk>/", attachment, name="attachment"),
    path("conversations/<int:pk>/template/", send_template, name="send-template"),
    path("demo/phone/", phone, name="demo-phone"),
]
