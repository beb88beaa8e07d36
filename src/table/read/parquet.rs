//! Parquet files with flat columns.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

use super::labels::Label;
use super::limits::check_size;
use super::panics::catch_panic;
use super::rates::EMPTY;
use super::{ColumnReader, ColumnRequest, Opened, arrow};
use crate::table::error::ContentError;
use crate::table::{Kind, PARQUET_UNIT_KEY, Texts};

const BATCH_ROWS: usize = 1 << 16;

struct Parquet {
    file: SerializedFileReader<File>,
    columns: Vec<ColumnDescPtr>,
    rows: usize,
}

fn damaged(cause: impl Display) -> ContentError {
    ContentError::new(format!(
        "this Parquet file cannot be read ({cause}); write it again, uncompressed or with snappy, zstd, gzip or lz4"
    ))
}

pub(super) fn open(file: File) -> Result<Opened, ContentError> {
    let file = SerializedFileReader::new(file).map_err(damaged)?;
    let metadata = file.metadata().file_metadata();
    let pairs = metadata.key_value_metadata().into_iter().flatten();
    let notes: HashMap<&str, &str> =
        pairs.filter_map(|pair| Some((pair.key.as_str(), pair.value.as_deref()?))).collect();
    let durations = notes.get(arrow::SCHEMA_KEY).and_then(|schema| arrow::durations(schema)).unwrap_or_default();
    let label = |column: &ColumnDescPtr| {
        let title = column.path().string();
        let own = notes.get(format!("{PARQUET_UNIT_KEY}{title}").as_str()).copied();
        let label = match own.or(durations.get(&title).copied()).or(time_unit(column)) {
            Some(unit) => Label::plain(title, Some(unit.to_owned())),
            None => Label::parse(&title),
        };
        Label { holds_dates: holds_dates(column), ..label }
    };
    let columns = metadata.schema_descr().columns().to_vec();
    let labels = columns.iter().map(label).collect();
    let rows = usize::try_from(metadata.num_rows()).map_err(damaged)?;
    Ok(Opened { labels, body: Box::new(Parquet { file, columns, rows }) })
}

/// Some writers, such as fastparquet, give only the older "converted" type.
fn time_unit(column: &ColumnDescPtr) -> Option<&'static str> {
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Time(time)), _) => Some(match time.unit {
            TimeUnit::MILLIS => "ms",
            TimeUnit::MICROS => "us",
            TimeUnit::NANOS => "ns",
        }),
        (_, ConvertedType::TIME_MILLIS) => Some("ms"),
        (_, ConvertedType::TIME_MICROS) => Some("us"),
        _ => None,
    }
}

fn holds_dates(column: &ColumnDescPtr) -> bool {
    use ConvertedType::{DATE, TIMESTAMP_MICROS, TIMESTAMP_MILLIS};
    matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(_) | LogicalType::Date))
        || matches!(column.converted_type(), DATE | TIMESTAMP_MILLIS | TIMESTAMP_MICROS)
        || column.physical_type() == Physical::INT96
}

impl Parquet {
    fn column(&self, wanted: &ColumnRequest<'_>, texts: &mut Texts) -> Result<(Kind, Vec<f64>), ContentError> {
        let (position, column) = (wanted.position, &self.columns[wanted.position]);
        let refuse = |what: &str| {
            Err(ContentError::new(format!(
                "the column `{}` holds {what}; store plain numbers, and times in seconds",
                wanted.name
            )))
        };
        let meaning = column.converted_type();
        let is_decimal = meaning == ConvertedType::DECIMAL;
        let scale = if is_decimal { 10f64.powi(column.type_scale()) } else { 1.0 };
        let real = |cells| (Kind::Real, cells);
        match column.physical_type() {
            _ if column.max_rep_level() > 0 => refuse("lists"),
            _ if holds_dates(column) => refuse("dates"),
            Physical::INT96 => refuse("dates"),
            Physical::DOUBLE => self.cells::<DoubleType, _>(position, EMPTY, |&number| number).map(real),
            Physical::FLOAT => self.cells::<FloatType, _>(position, EMPTY, |&number| number.into()).map(real),
            Physical::BOOLEAN => self.cells::<BoolType, _>(position, EMPTY, |&truth| truth.into()).map(real),
            Physical::INT32 if meaning == ConvertedType::UINT_32 => {
                self.cells::<Int32Type, _>(position, EMPTY, |&bits| bits.cast_unsigned().into()).map(real)
            }
            Physical::INT32 => self.cells::<Int32Type, _>(position, EMPTY, |&n| f64::from(n) / scale).map(real),
            Physical::INT64 if is_decimal => {
                self.cells::<Int64Type, _>(position, EMPTY, |&n| n as f64 / scale).map(real)
            }
            Physical::INT64 => {
                let kind = if meaning == ConvertedType::UINT_64 { Kind::UInt64 } else { Kind::Int64 };
                let cells = self.cells::<Int64Type, _>(position, None, |&n| Some(f64::from_bits(n.cast_unsigned())))?;
                Ok(long_integers(kind, &cells))
            }
            Physical::FIXED_LEN_BYTE_ARRAY if is_decimal => self
                .cells::<FixedLenByteArrayType, _>(position, EMPTY, |bytes| big_endian(bytes.data()) / scale)
                .map(real),
            Physical::FIXED_LEN_BYTE_ARRAY => refuse("raw bytes or half-precision numbers"),
            Physical::BYTE_ARRAY if is_decimal => {
                self.cells::<ByteArrayType, _>(position, EMPTY, |bytes| big_endian(bytes.data()) / scale).map(real)
            }
            Physical::BYTE_ARRAY => self
                .cells::<ByteArrayType, _>(position, 0.0, |bytes| texts.cell(&String::from_utf8_lossy(bytes.data())))
                .map(|cells| (Kind::Text, cells)),
        }
    }

    fn cells<T: DataType, C: Copy>(
        &self,
        position: usize,
        null: C,
        mut cell: impl FnMut(&T::T) -> C,
    ) -> Result<Vec<C>, ContentError> {
        let present = self.columns[position].max_def_level();
        let (mut cells, mut levels, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for group in 0..self.file.num_row_groups() {
            let chunk = self.file.get_row_group(group).and_then(|group| group.get_column_reader(position));
            let mut chunk = get_typed_column_reader::<T>(chunk.map_err(damaged)?);
            while cells.len() <= self.rows {
                levels.clear();
                values.clear();
                let (rows, ..) =
                    chunk.read_records(BATCH_ROWS, Some(&mut levels), None, &mut values).map_err(damaged)?;
                if rows == 0 {
                    break;
                }
                levels.resize(rows, present);
                let mut values = values.iter();
                cells.extend(
                    levels
                        .iter()
                        .map(|&level| if level == present { values.next().map_or(null, &mut cell) } else { null }),
                );
            }
        }
        if cells.len() == self.rows { Ok(cells) } else { Err(damaged("its columns differ in length")) }
    }
}

/// Plain numbers, unless that would round one and there is no gap to mark with NaN.
fn long_integers(kind: Kind, cells: &[Option<f64>]) -> (Kind, Vec<f64>) {
    let is_long = cells.iter().flatten().any(|&cell| kind.number(cell).abs() >= super::EXACT_INTEGERS);
    match cells.iter().copied().collect() {
        Some(cells) if is_long => (kind, cells),
        _ => (Kind::Real, cells.iter().map(|cell| cell.map_or(EMPTY, |cell| kind.number(cell))).collect()),
    }
}

/// A signed integer of any length.
fn big_endian(bytes: &[u8]) -> f64 {
    let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { -1.0 } else { 0.0 };
    bytes.iter().fold(sign, |number, &byte| number * 256.0 + f64::from(byte))
}

impl ColumnReader for Parquet {
    fn columns(&self, wanted: &[ColumnRequest<'_>], texts: &mut Texts) -> Result<Vec<(Kind, Vec<f64>)>, ContentError> {
        check_size(self.rows, wanted.len())?;
        catch_panic(|| wanted.iter().map(|wanted| self.column(wanted, texts)).collect())
    }

    fn is_single_precision(&self, position: usize) -> bool {
        self.columns[position].physical_type() == Physical::FLOAT
    }
}
