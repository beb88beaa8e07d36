mod binary;
mod delimited;
mod matrices;
mod mdf;
mod properties;
mod rates;

use super::*;

/// Reads the wanted columns of a file with these bytes, or all of them where none is named.
fn read_bytes(bytes: impl AsRef<[u8]>, wanted: &[(&str, Need)]) -> Result<Table, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cycle");
    std::fs::write(&path, bytes).unwrap();
    let table = if wanted.is_empty() { read(&path) } else { TableFile::open(&path).and_then(|file| file.read(wanted)) };
    table.map_err(|error| error.to_string())
}

fn speed(bytes: impl AsRef<[u8]>) -> Result<Table, String> {
    read_bytes(bytes, &[("speed", Need::Finite)])
}

fn cells(table: &Table) -> Vec<&[f64]> {
    table.columns.iter().map(|column| &column.cells[..]).collect()
}

fn unit(table: &Table, name: &str) -> Option<String> {
    table.find(name).unwrap().header.unit.clone()
}
