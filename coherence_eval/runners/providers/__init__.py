"""Each provider's wire format, apart from how it is sent."""
