"""Azure scale sets. Only `sdk`, `credentials` and `topic` import Azure's packages."""
