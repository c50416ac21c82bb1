"""NumPy's .npy, and archives of them. They have no place for wavelengths or other facts."""

from numpy.lib import format as npy

from fastsr.io.formats.base import FlatWriter


class NpyWriter(FlatWriter):
    def create(self) -> None:
        header = self.header
        shape = tuple(map(int, header.array_shape))
        with self.path.open("wb") as file:
            npy.write_array_header_1_0(
                file, {"descr": header.dtype.str, "fortran_order": False, "shape": shape}
            )
            file.truncate(file.tell() + header.nbytes)
