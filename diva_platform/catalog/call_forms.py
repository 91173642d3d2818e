"""What a caller has sent for a method's inputs, before it is checked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from diva_platform.catalog import calls
from diva_platform.files import input_files
from diva_platform.manifests.model import MethodManifest, Port
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Store


@dataclass(frozen=True)
class Form:
    uploads: Mapping[str, Sequence[calls.Upload]]
    texts: Mapping[str, str] = field(default_factory=dict)
    # The earlier outputs that some of the texts name.
    stored: Mapping[str, StoredFile] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return name in self.uploads or name in self.texts

    def without(self, names: Collection[str]) -> "Form":
        return Form(
            {name: sent for name, sent in self.uploads.items() if name not in names},
            {name: text for name, text in self.texts.items() if name not in names},
            {name: file for name, file in self.stored.items() if name not in names},
        )

    def arguments(self, store: Store, manifest: MethodManifest, ports: Mapping[str, Port]) -> calls.Arguments:
        """Checks the form against these ports of the manifest, and stores its files."""
        labels = input_files.label_ports(manifest)
        return calls.store_arguments(store, ports, self.uploads, self.texts, self.stored, labels=labels)
