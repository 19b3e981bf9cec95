"""How the suggestion made on arrival compares with what nurses decided afterwards."""
