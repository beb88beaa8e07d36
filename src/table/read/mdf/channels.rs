//! The groups of an MDF file and their channels, each with what keeps it from being read.

use std::collections::HashSet;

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
/// The flags of a channel: its samples are all invalid or have a bit that says so; its values are discrete.
const INVALIDATION: u32 = 0b11;
const IS_DISCRETE: u32 = 1 << 6;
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

/// A group's channels, with the members of each structure in its place, as `frame.id`.
fn channels(file: &File, group: &ChannelGroupBlock) -> Result<Vec<Channel>, String> {
    let listed = |first| file.list::<ChannelBlock>(first).map(|blocks| blocks.into_iter().rev());
    let mut pending: Vec<_> = listed(group.first_ch_addr)?.map(|block| (String::new(), block)).collect();
    let (mut channels, mut seen) = (Vec::new(), HashSet::new());
    while let Some((prefix, block)) = pending.pop() {
        let own = file.text(block.name_addr)?.unwrap_or_default();
        let name = if own.starts_with(&prefix) { own } else { prefix + &own };
        let members = block.component_addr;
        if members == 0 || file.kind(members)? != b"##CN" || !seen.insert(members) {
            channels.push(Channel::new(file, name, block, group)?);
            continue;
        }
        for mut member in listed(members)? {
            if member.flags & INVALIDATION == 0 {
                member.flags |= block.flags & INVALIDATION;
                member.pos_invalidation_bit = block.pos_invalidation_bit;
            }
            pending.push((format!("{name}."), member));
        }
    }
    Ok(channels)
}

impl Group {
    fn new(file: &File, data: DataGroupBlock, block: ChannelGroupBlock, is_sorted: bool) -> Result<Self, String> {
        let mut channels = channels(file, &block)?;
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
        // The library has no floats of 16 bits, so it gives their bits.
        let is_half = channel.is_float() && channel.block.bit_count == 16;
        let data_type = match channel.block.data_type {
            DataType::FloatLE if is_half => DataType::UnsignedIntegerLE,
            DataType::FloatBE if is_half => DataType::UnsignedIntegerBE,
            other => other,
        };
        let block = ChannelBlock { data_type, ..channel.block.clone() };
        let value = |(index, record): (usize, &[u8])| {
            let raw = match block.channel_type {
                VIRTUAL | VIRTUAL_MASTER => Some(DecodedValue::UnsignedInteger(index as u64)),
                _ => decode_channel_value_with_validity(record, id_bytes, data_bytes, &block)
                    .and_then(|decoded| decoded.is_valid.then_some(decoded.value))
                    .map(|raw| match raw {
                        DecodedValue::UnsignedInteger(bits) if is_half => {
                            DecodedValue::Float(half::f16::from_bits(bits as u16).to_f64())
                        }
                        raw => raw,
                    }),
            };
            raw.map_or(EMPTY, |raw| channel.conversion.apply(raw))
        };
        records.chunks_exact(self.record_bytes().max(1)).enumerate().map(value).collect()
    }
}

impl Channel {
    fn new(file: &File, name: String, block: ChannelBlock, group: &ChannelGroupBlock) -> Result<Self, String> {
        use DataType::*;
        let (conversion, its_unit) = Conversion::read(file, block.conversion_addr)?;
        let unit = file.text(block.unit_addr)?.or(its_unit);
        let bits = u64::from(block.bit_offset) + u64::from(block.bit_count);
        let fits = u64::from(block.byte_offset) + bits.div_ceil(8) <= u64::from(group.record_size);
        let refusal = match (block.channel_type, block.data_type) {
            _ if block.header.link_count != CHANNEL_LINKS => Some("linked to attachments or to an axis of its own"),
            _ if block.component_addr != 0 => Some("an array"),
            _ if matches!(conversion, Conversion::Unknown) => Some("converted by a rule that is not understood"),
            (VIRTUAL | VIRTUAL_MASTER, _) => None,
            (_, StringLatin1 | StringUtf8 | StringUtf16LE | StringUtf16BE) => Some("text"),
            (FIXED_LENGTH | MASTER, FloatLE | FloatBE)
                if fits && block.bit_offset == 0 && matches!(bits, 16 | 32 | 64) =>
            {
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

    /// It is marked so, or it numbers something, such as gears: whole numbers without a scale or a unit.
    pub fn is_discrete(&self) -> bool {
        let counts = self.is_long_integer() && self.unit.as_deref().is_none_or(|unit| ["-", "1"].contains(&unit));
        let is_stored = !matches!(self.block.channel_type, VIRTUAL | VIRTUAL_MASTER);
        self.block.flags & IS_DISCRETE != 0 || is_stored && counts
    }

    pub fn is_text(&self) -> bool {
        use DataType::*;
        matches!(self.block.data_type, StringLatin1 | StringUtf8 | StringUtf16LE | StringUtf16BE)
    }

    fn is_float(&self) -> bool {
        matches!(self.block.data_type, DataType::FloatLE | DataType::FloatBE)
    }
}
