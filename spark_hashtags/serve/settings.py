"""The flags of `serve`, which `watch --serve` shares."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.settings import Settings


class ServeSettings(Settings):
    section: ClassVar[str] = "serve"

    host: str = Field("127.0.0.1", min_length=1, description="address to listen on; the default is this machine alone")
    port: int = Field(8421, ge=0, le=65_535, description="port to listen on; 0 takes a free one")
    allow_host: tuple[str, ...] = Field((), description="other names by which clients call it, such as a proxy's")
