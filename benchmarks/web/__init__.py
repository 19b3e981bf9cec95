"""Times the running product over HTTP, beside django-helpdesk."""
