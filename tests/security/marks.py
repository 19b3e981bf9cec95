"""Values that are easy to find again, wherever they end up."""

HER_NUMBER = "+27825550147"
HER_WORD = "zqprivate"
MARKUP = "\"'><zq onzq=1>"
