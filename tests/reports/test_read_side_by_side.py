import threading

import pytest
from django.db import connections

from helpdesk.accounts.models import User
from helpdesk.reports import side_by_side as module
from helpdesk.reports.side_by_side import side_by_side


def read():
    return threading.get_ident(), User.objects.count()


@pytest.fixture
def helper():
    yield
    module._helper.submit(connections.close_all).result()


@pytest.mark.django_db(transaction=True)
def test_two_parts_are_read_by_two_threads_and_no_more(helper):
    User.objects.create(username="one")
    here = read()

    (first, second), third = side_by_side(lambda: side_by_side(read, read), read)

    assert first == second == here
    assert third[0] != here[0]
    assert third[1] == here[1]


@pytest.mark.django_db(transaction=True)
def test_the_helpers_error_reaches_the_page(helper):
    with pytest.raises(User.DoesNotExist):
        side_by_side(read, lambda: User.objects.get(username="nobody"))


@pytest.mark.django_db
def test_both_parts_see_what_a_transaction_has_not_committed():
    User.objects.create(username="one")

    assert side_by_side(read, read) == (read(), read())
