"""What every stored record is: a frozen value."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())
