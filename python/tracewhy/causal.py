"""What a setting really caused."""

__all__: list[str] = []
