//! Parquet, one row group at a time.

use std::fs::File;
use std::io;
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::table::{Header, Kind, PARQUET_UNIT_KEY, Texts};

/// The cells held before a row group is written: 8 MiB.
const GROUP_CELLS: usize = 1 << 20;

/// Rows are turned into columns a few at a time, while they are in the cache.
const BLOCK_ROWS: usize = 64;

pub struct Sink {
    file: SerializedFileWriter<File>,
    columns: Vec<Pending>,
    text_columns: Vec<usize>,
    /// The latest rows, not yet in `columns`.
    block: Vec<f64>,
    rows: usize,
    text_bytes: usize,
}

/// One column of the row group that is being filled.
struct Pending {
    kind: Kind,
    cells: Vec<f64>,
    texts: Vec<ByteArray>,
}

impl Sink {
    pub fn new(file: File, headers: &[Header]) -> io::Result<Self> {
        let fields = headers.iter().map(field).collect::<Result<_, _>>()?;
        let schema = Type::group_type_builder("table").with_fields(fields).build()?;
        let unit =
            |header: &Header| Some(KeyValue::new(format!("{PARQUET_UNIT_KEY}{}", header.name), header.unit.clone()?));
        // Compression gains next to nothing on real numbers, and costs more than the rest of the writing.
        let compressed = headers.iter().filter(|header| header.kind != Kind::Real);
        let properties = compressed
            .fold(WriterProperties::builder(), |builder, header| {
                builder.set_column_compression(header.name.as_str().into(), Compression::SNAPPY)
            })
            .set_dictionary_enabled(false)
            // Statistics and page indices stay in memory until the end, and would grow with the run.
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(Some(headers.iter().filter_map(unit).collect()))
            .build();
        let pending = |header: &Header| Pending { kind: header.kind, cells: Vec::new(), texts: Vec::new() };
        let file = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?;
        let text_columns = (0..headers.len()).filter(|&position| headers[position].kind == Kind::Text).collect();
        Ok(Self {
            file,
            columns: headers.iter().map(pending).collect(),
            text_columns,
            block: Vec::new(),
            rows: 0,
            text_bytes: 0,
        })
    }

    pub fn row(&mut self, row: &[f64], texts: &Texts) -> io::Result<()> {
        self.block.extend_from_slice(row);
        for &position in &self.text_columns {
            let text = texts.text(row[position]);
            self.columns[position].texts.push(text.into());
            self.text_bytes += text.len();
        }
        self.rows += 1;
        if self.rows * self.columns.len() >= GROUP_CELLS || self.text_bytes > Texts::ROOM {
            self.write_group()?;
        } else if self.rows.is_multiple_of(BLOCK_ROWS) {
            self.transpose_block();
        }
        Ok(())
    }

    fn transpose_block(&mut self) {
        let width = self.columns.len();
        for (position, column) in self.columns.iter_mut().enumerate() {
            column.cells.extend(self.block.chunks_exact(width).map(|row| row[position]));
        }
        self.block.clear();
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.file.close()?;
        Ok(())
    }

    fn write_group(&mut self) -> Result<(), ParquetError> {
        self.transpose_block();
        let mut group = self.file.next_row_group()?;
        for Pending { kind, cells, texts } in &mut self.columns {
            let Some(mut chunk) = group.next_column()? else { break };
            match kind {
                Kind::Real => chunk.typed::<DoubleType>().write_batch(cells, None, None)?,
                Kind::Text => chunk.typed::<ByteArrayType>().write_batch(texts, None, None)?,
                Kind::Integer | Kind::Int64 | Kind::UInt64 => {
                    let whole =
                        |&cell: &f64| if *kind == Kind::Integer { cell as i64 } else { cell.to_bits().cast_signed() };
                    chunk.typed::<Int64Type>().write_batch(&cells.iter().map(whole).collect::<Vec<_>>(), None, None)?
                }
            };
            chunk.close()?;
            cells.clear();
            texts.clear();
        }
        (self.rows, self.text_bytes) = (0, 0);
        group.close().map(drop)
    }
}

fn field(header: &Header) -> Result<Arc<Type>, ParquetError> {
    let (physical, meaning) = match header.kind {
        Kind::Real => (Physical::DOUBLE, ConvertedType::NONE),
        Kind::Integer | Kind::Int64 => (Physical::INT64, ConvertedType::NONE),
        Kind::UInt64 => (Physical::INT64, ConvertedType::UINT_64),
        Kind::Text => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
    };
    let builder = Type::primitive_type_builder(&header.name, physical).with_repetition(Repetition::REQUIRED);
    builder.with_converted_type(meaning).build().map(Arc::new)
}
