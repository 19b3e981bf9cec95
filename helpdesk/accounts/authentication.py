"""How a password or a token is matched to a user."""

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from helpdesk.accounts.models import User
from helpdesk.accounts.tokens import find_token_holder


class StaffBackend(ModelBackend):
    """Only active nurses and admins hold a session. Django asks again on every request."""

    def user_can_authenticate(self, user: User | AnonymousUser | None) -> bool:
        return isinstance(user, User) and user.is_on_staff


class ApiTokenAuthentication(TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = find_token_holder(key)
        if user is None:
            raise AuthenticationFailed("This token is wrong or has been revoked.")
        return user, None
