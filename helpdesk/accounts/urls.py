from django.urls import path

from helpdesk.accounts import views

urlpatterns = [
    path("", views.show_account, name="account"),
    path("codes/on/", views.turn_codes_on, name="codes_on"),
    path("codes/off/", views.turn_codes_off, name="codes_off"),
    path("login/", views.SignIn.as_view(), name="login"),
    path("login/code/", views.enter_code, name="enter_code"),
    path("logout/", views.SignOut.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password_change"),
    path("password/forgotten/", views.ForgotPassword.as_view(), name="password_forgotten"),
    path("password/set/<uidb64>/<token>/", views.SetPassword.as_view(), name="password_set"),
]
