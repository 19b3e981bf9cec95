import io

from django.core.management import call_command

from helpdesk.accounts import two_factor
from helpdesk.accounts.models import SignInRule, User


def test_adduser_makes_one_who_supervises_but_is_no_admin(db):
    call_command("adduser", "lead", "--role=supervisor", "--token", stdout=io.StringIO())
    user = User.objects.get()
    assert (user.can_supervise, user.is_on_staff, user.is_admin) == (True, True, False)


def test_the_two_factor_rule_for_admins_covers_her(supervisor, nurse):
    SignInRule.objects.create(two_factor=SignInRule.Who.ADMINS)
    assert (two_factor.is_required(supervisor), two_factor.is_required(nurse)) == (True, False)
