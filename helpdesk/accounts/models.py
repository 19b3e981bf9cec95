from contextlib import suppress
from datetime import timedelta
from typing import Any, ClassVar

import phonenumbers
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone


class Role(models.TextChoices):
    NURSE = "nurse"
    SUPERVISOR = "supervisor"
    ADMIN = "admin"
    GATEWAY = "gateway"


SUPERVISING_ROLES = (Role.SUPERVISOR, Role.ADMIN)
STAFF_ROLES = (Role.NURSE, *SUPERVISING_ROLES)
AT_WORK_FOR = timedelta(minutes=15)
USERNAME_TAKEN = "That username is taken. Choose another."


def _standard_number(typed: str) -> str:
    with suppress(phonenumbers.NumberParseException):
        number = phonenumbers.parse(typed, settings.PHONE_REGION)
        if phonenumbers.is_possible_number(number):
            return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    example = phonenumbers.example_number_for_type(
        settings.PHONE_REGION, phonenumbers.PhoneNumberType.MOBILE
    )
    style = phonenumbers.PhoneNumberFormat.INTERNATIONAL
    such_as = f", such as {phonenumbers.format_number(example, style)}" if example else ""
    raise ValidationError({"phone": f"Enter a whole number{such_as}."})


class UserManager(BaseUserManager["User"]):
    def on_staff(self) -> models.QuerySet["User"]:
        """The active nurses, supervisors and admins."""
        return self.filter(is_active=True, role__in=STAFF_ROLES)

    def on_call(self) -> models.QuerySet["User"]:
        """In the order that they are paged."""
        return self.on_staff().filter(is_on_call=True).order_by("call_order", "id")

    def at_work(self) -> models.QuerySet["User"]:
        """Staff who have lately used a page or the API themselves, and have not signed out."""
        return self.on_staff().filter(active_at__gte=timezone.now() - AT_WORK_FOR)

    def get_by_natural_key(self, username: str | None) -> "User":
        # Phones capitalise the first letter of whatever is typed.
        return self.get(username__iexact=username)

    def create_user(self, username: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(username=username, **fields)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser):
    """Someone on the staff, or a gateway: a program that posts messages and collects replies."""

    Role = Role

    username = models.CharField(
        max_length=150,
        unique=True,
        validators=[UnicodeUsernameValidator()],
        error_messages={"unique": USERNAME_TAKEN},
    )
    display_name = models.CharField(
        "name", max_length=150, blank=True, help_text="As colleagues see it."
    )
    email = models.EmailField(blank=True, help_text="For alerts and forgotten passwords.")
    phone = models.CharField(
        "mobile number", max_length=30, blank=True, help_text="For pages by SMS or WhatsApp."
    )
    languages = models.JSONField(default=list, blank=True, help_text="Codes of those they read.")
    role = models.CharField(
        max_length=10,
        choices=Role,
        default=Role.NURSE,
        help_text="A supervisor also reads reports and reviews work. An admin does all.",
    )
    is_on_call = models.BooleanField(
        "on call", default=False, help_text="Is told when an emergency has nobody to answer it."
    )
    call_order = models.PositiveSmallIntegerField(
        "paging order",
        default=1,
        blank=True,
        help_text="Of those on call, the lowest number is paged first.",
    )
    is_active = models.BooleanField(
        "active", default=True, help_text="Turn off to end their access at once."
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    active_at = models.DateTimeField(null=True, editable=False)
    link_number = models.PositiveIntegerField(
        default=0, editable=False, help_text="Of the only password link that works."
    )

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    class Meta:
        ordering = ["display_name", "id"]
        verbose_name = "person"
        verbose_name_plural = "people"
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="username_unique_in_any_case",
                violation_error_message=USERNAME_TAKEN,
            ),
        ]

    def __str__(self) -> str:
        return self.display_name or self.username

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.display_name = str(self)
        super().save(*args, **kwargs)

    def clean(self) -> None:
        super().clean()
        self.call_order = self.call_order or 1
        if self.phone:
            self.phone = _standard_number(self.phone)

    @property
    def is_on_staff(self) -> bool:
        return self.is_active and self.role in STAFF_ROLES

    @property
    def can_supervise(self) -> bool:
        return self.is_active and self.role in SUPERVISING_ROLES

    @property
    def is_admin(self) -> bool:
        return self.is_active and self.role == Role.ADMIN

    # Django's admin asks these three questions, and the role answers them all.

    @property
    def is_staff(self) -> bool:
        return self.is_admin

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_admin

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_admin


class ApiToken(models.Model):
    """Lets a program act as a user. Only a hash of the secret is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100, help_text="What will use it, such as SMS gateway.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-id"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name


class SignInRule(models.Model):
    """What the desk asks of everyone who signs in. There is at most one."""

    class Who(models.TextChoices):
        NOBODY = "nobody", "Nobody: each person chooses"
        ADMINS = "admins", "Admins and supervisors"
        EVERYONE = "everyone", "Everyone"

    two_factor = models.CharField(
        "two-factor codes are required of",
        max_length=10,
        choices=Who,
        default=Who.NOBODY,
        help_text="Anyone who has no authenticator app yet sets one up at their next sign-in.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "sign-in rules"

    def __str__(self) -> str:
        return "Sign-in rules"


class AuditEntry(models.Model):
    """Who did what, and when. Names its target by kind and id, so it outlives an erasure."""

    at = models.DateTimeField("when", default=timezone.now, db_index=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=100, db_index=True)
    target_type = models.CharField(max_length=100, blank=True)
    target_id = models.CharField(max_length=64, blank=True)
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["target_type", "target_id", "at"], name="audit_by_target")]
        verbose_name = "audit entry"
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return self.action
