"""The platform team's files, as frozen typed values."""
