//! The groups of an MDF file and their channels, each with what keeps it from being read.

use mdf4_rs::blocks::{ChannelBlock, ChannelGroupBlock, DataGroupBlock};
use mdf4_rs::parsing::decoder::decode_channel_value_with_validity;
use mdf4_rs::{DataType, DecodedValue};

use super::blocks::{File, ROOT};
use super::conversion::Conversion;
use crate::table::error::ContentError;
use crate::table::read::rates::EMPTY;

/// The format's codes for the types of channels, and for a master that is a time.
const FIXED_LENGTH: u8 = 0;
const MASTER: u8 = 2;
const VIRTUAL_MASTER: u8 = 3;
const VIRTUAL: u8 = 6;
const IS_TIME: u8 = 1;
/// With more links than these, a block's fields are not where the library reads them.
const GROUP_LINKS: u64 = 6;
const CHANNEL_LINKS: u64 = 8;

pub struct Group {
    /// The channel of its times, or else what its channels are, with the remedy.
    pub master: Result<Channel, String>,
    pub channels: Vec<Channel>,
    block: ChannelGroupBlock,
    data: DataGroupBlock,
}

pub struct Channel {
    pub name: String,
    pub unit: Option<String>,
    /// What it is, with the remedy, if it cannot be read.
    pub refusal: Option<String>,
    block: ChannelBlock,
    conversion: Conversion,
}

pub fn groups(file: &File) -> Result<Vec<Group>, ContentError> {
    let all = || {
        let mut groups = Vec::new();
        for data in file.list::<DataGroupBlock>(file.first_link(ROOT)?)? {
            let blocks = file.list::<ChannelGroupBlock>(data.first_cg_addr)?;
            let is_sorted = blocks.len() == 1;
            for block in blocks {
                groups.push(Group::new(file, data.clone(), block, is_sorted)?);
            }
        }
        Ok(groups)
    };
    all().map_err(|cause: String| ContentError::new(cause))
}

impl Group {
    fn new(file: &File, data: DataGroupBlock, block: ChannelGroupBlock, is_sorted: bool) -> Result<Self, String> {
        let channels = file.list(block.first_ch_addr)?.into_iter().map(|channel| Channel::new(file, channel, &block));
        let mut channels: Vec<Channel> = channels.collect::<Result<_, _>>()?;
        let is_master = |Channel { block, .. }: &Channel| {
            matches!(block.channel_type, MASTER | VIRTUAL_MASTER) && block.sync_type == IS_TIME
        };
        let master = match channels.iter().position(is_master).map(|position| channels.remove(position)) {
            _ if !is_sorted => Err(format!("in an unsorted group; {}", File::REWRITE)),
            _ if block.header.link_count != GROUP_LINKS => Err(format!("stored by columns; {}", File::REWRITE)),
            None => Err("not recorded over time; export it with a time channel".into()),
            Some(Channel { name, refusal: Some(what), .. }) => Err(format!("timed by `{name}`, which is {what}")),
            Some(master) => Ok(master),
        };
        Ok(Self { master, channels, block, data })
    }

    fn record_bytes(&self) -> usize {
        usize::from(self.data.record_id_size) + self.block.record_size as usize + self.block.invalidation_size as usize
    }

    pub fn records(&self, file: &File) -> Result<Vec<u8>, String> {
        let mut records = file.data(self.data.data_block_addr)?;
        let length = (self.block.cycle_count as usize).checked_mul(self.record_bytes());
        let length = length.filter(|&length| length <= records.len());
        records.truncate(length.ok_or("its group has fewer samples than it declares; copy the file again")?);
        Ok(records)
    }

    /// The physical values. A sample that is marked invalid is empty.
    pub fn values(&self, channel: &Channel, records: &[u8]) -> Vec<f64> {
        let (id_bytes, data_bytes) = (self.data.record_id_size.into(), self.block.record_size);
        let value = |(index, record): (usize, &[u8])| {
            let raw = match channel.block.channel_type {
                VIRTUAL | VIRTUAL_MASTER => Some(DecodedValue::UnsignedInteger(index as u64)),
                _ => decode_channel_value_with_validity(record, id_bytes, data_bytes, &channel.block)
                    .and_then(|decoded| decoded.is_valid.then_some(decoded.value)),
            };
            raw.map_or(EMPTY, |raw| channel.conversion.apply(raw))
        };
        records.chunks_exact(self.record_bytes().max(1)).enumerate().map(value).collect()
    }
}

impl Channel {
    fn new(file: &File, block: ChannelBlock, group: &ChannelGroupBlock) -> Result<Self, String> {
        use DataType::*;
        let name = file.text(block.name_addr)?.unwrap_or_default();
        let (conversion, its_unit) = Conversion::read(file, block.conversion_addr)?;
        let unit = file.text(block.unit_addr)?.or(its_unit);
        let bits = u64::from(block.bit_offset) + u64::from(block.bit_count);
        let fits = u64::from(block.byte_offset) + bits.div_ceil(8) <= u64::from(group.record_size);
        let refusal = match (block.channel_type, block.data_type) {
            _ if block.header.link_count != CHANNEL_LINKS => Some("linked to attachments or to an axis of its own"),
            _ if block.component_addr != 0 => Some("an array or a structure"),
            _ if matches!(conversion, Conversion::Unknown) => Some("converted by a rule that is not understood"),
            (VIRTUAL | VIRTUAL_MASTER, _) => None,
            (_, StringLatin1 | StringUtf8 | StringUtf16LE | StringUtf16BE) => Some("text"),
            (FIXED_LENGTH | MASTER, FloatLE | FloatBE) if fits && block.bit_offset == 0 && matches!(bits, 32 | 64) => {
                None
            }
            (FIXED_LENGTH | MASTER, UnsignedIntegerLE | UnsignedIntegerBE | SignedIntegerLE | SignedIntegerBE)
                if fits && block.bit_count > 0 && bits <= 64 =>
            {
                None
            }
            _ => Some("raw bytes, or numbers of an unusual type"),
        };
        let refusal = refusal.map(|what| format!("{what}; export it as a channel of plain numbers"));
        Ok(Self { name, unit, refusal, block, conversion })
    }

    pub fn is_single_precision(&self) -> bool {
        self.is_float() && self.block.bit_count == 32 && matches!(self.conversion, Conversion::None)
    }

    pub fn is_long_integer(&self) -> bool {
        !self.is_float() && matches!(self.conversion, Conversion::None)
    }

    fn is_float(&self) -> bool {
        matches!(self.block.data_type, DataType::FloatLE | DataType::FloatBE)
    }
}
