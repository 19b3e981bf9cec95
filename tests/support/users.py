"""One user of each role, and API clients that act as them."""

import json

import pytest
from rest_framework.test import APIClient

from helpdesk.accounts.authentication import issue_token
from helpdesk.accounts.models import Role, User

PASSWORD = "a long test password"


def add_desk_users():
    """Runs inside a real desk, and prints a token for each role."""
    for role in (Role.NURSE, Role.ADMIN):
        User.objects.create_user(role.value, PASSWORD, role=role)
    programs = [User.objects.create_user(f"{role}-api", role=role) for role in Role.values]
    print(json.dumps({user.role: issue_token(user=user, name="Test") for user in programs}))


def add_desk_nurses(count):
    for number in range(count):
        print(issue_token(user=User.objects.create_user(f"colleague{number}"), name="Test"))


@pytest.fixture
def nurse(db):
    return User.objects.create_user("nurse", PASSWORD, display_name="Nurse One")


@pytest.fixture
def other_nurse(db):
    return User.objects.create_user("nurse2", PASSWORD, display_name="Nurse Two")


@pytest.fixture
def supervisor(db):
    return User.objects.create_user(
        "supervisor", PASSWORD, display_name="Supervisor", role=Role.SUPERVISOR
    )


@pytest.fixture
def admin(db):
    return User.objects.create_user("admin", PASSWORD, display_name="Admin", role=Role.ADMIN)


@pytest.fixture
def gateway(db):
    return User.objects.create_user("gateway", role=Role.GATEWAY)


@pytest.fixture
def api_as():
    """`api_as(nurse)` is an API client that sends a real token of hers."""

    def connect(user):
        client = APIClient()
        client.credentials(HTTP_AUTHORIZATION=f"Token {issue_token(user=user, name='Test')}")
        return client

    return connect
