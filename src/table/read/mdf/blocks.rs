//! The blocks of an MDF file, and the links between them.

use std::collections::HashSet;
use std::io::Read;

use mdf4_rs::blocks::{BlockHeader, BlockParse, DataListBlock, MetadataBlock, TextBlock};

use crate::table::error::{ContentError, excerpt};
use crate::table::read::limits::MAX_BYTES;

const HEADER_BYTES: usize = 24;
/// The address of the block that lists the groups.
pub const ROOT: u64 = 64;

pub struct File(Vec<u8>);

impl File {
    pub fn new(bytes: Vec<u8>) -> Result<Self, ContentError> {
        let version = String::from_utf8_lossy(bytes.get(8..16).unwrap_or_default()).replace('\0', " ");
        let version = excerpt(version.trim());
        let fault = if !version.starts_with("4.") {
            format!("is of version {version}, and only version 4 is read")
        } else if bytes.starts_with(b"UnFinMF") {
            "was never finalised by its logger".into()
        } else {
            return Ok(Self(bytes));
        };
        Err(ContentError::new(format!("this MDF file {fault}; {}", Self::REWRITE)))
    }

    pub const REWRITE: &str = "write it anew, as with asammdf's `MDF(old).convert(\"4.10\").save(new)`";

    pub fn block(&self, address: u64) -> Result<&[u8], String> {
        let rest = self.0.get(address as usize..).filter(|rest| rest.starts_with(b"##"));
        let block = rest.and_then(|rest| {
            let header = BlockHeader::from_bytes(rest.get(..HEADER_BYTES)?).ok()?;
            let holds_links = header.link_count <= header.length.checked_sub(HEADER_BYTES as u64)? / 8;
            rest.get(..header.length as usize).filter(|_| holds_links)
        });
        block.ok_or_else(|| format!("the file is damaged or cut short at byte {address}; copy it again"))
    }

    pub fn parse<'a, B: BlockParse<'a>>(&'a self, address: u64) -> Result<B, String> {
        B::from_bytes(self.block(address)?)
            .map_err(|_| format!("the block at byte {address} is damaged or of an unknown kind; {}", Self::REWRITE))
    }

    /// A block's four letters, such as `##DT`.
    pub fn kind(&self, address: u64) -> Result<&[u8], String> {
        Ok(&self.block(address)?[..4])
    }

    pub fn first_link(&self, address: u64) -> Result<u64, String> {
        let link = self.block(address)?[HEADER_BYTES..].first_chunk().copied();
        Ok(link.map_or(0, u64::from_le_bytes))
    }

    /// The blocks of a list, in which each links first to the next.
    pub fn list<'a, B: BlockParse<'a>>(&'a self, first: u64) -> Result<Vec<B>, String> {
        let (mut blocks, mut seen, mut address) = (Vec::new(), HashSet::new(), first);
        while address != 0 {
            if !seen.insert(address) {
                return Err("the file is damaged, since its links go in a circle; copy it again".into());
            }
            blocks.push(self.parse(address)?);
            address = self.first_link(address)?;
        }
        Ok(blocks)
    }

    /// A text, which may be wrapped in XML. An empty one is none.
    pub fn text(&self, address: u64) -> Result<Option<String>, String> {
        let text = match address {
            0 => String::new(),
            _ if self.kind(address)? == b"##TX" => self.parse::<TextBlock>(address)?.text,
            _ => {
                let xml = self.parse::<MetadataBlock>(address)?.xml;
                let document = roxmltree::Document::parse(&xml).ok();
                let inner = document.as_ref().map(|it| it.descendants().find(|node| node.has_tag_name("TX"))?.text());
                inner.map_or(xml.as_str(), Option::unwrap_or_default).to_owned()
            }
        };
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// All the bytes of a group's records. A record may begin in one block and end in the next.
    pub fn data(&self, address: u64) -> Result<Vec<u8>, String> {
        let address = if address != 0 && self.kind(address)? == b"##HL" { self.first_link(address)? } else { address };
        let parts = match address != 0 && self.kind(address)? == b"##DL" {
            true => self.list::<DataListBlock>(address)?.into_iter().flat_map(|list| list.data_block_addrs).collect(),
            false => vec![address],
        };
        let mut data = Vec::new();
        for part in parts.into_iter().filter(|&part| part != 0) {
            match self.kind(part)? {
                b"##DT" | b"##DV" => data.extend(&self.block(part)?[HEADER_BYTES..]),
                b"##DZ" => unpack(&self.block(part)?[HEADER_BYTES..], &mut data)?,
                _ => return Err(format!("its group is stored by columns; {}", Self::REWRITE)),
            }
            if data.len() as u64 > MAX_BYTES {
                return Err("its group is larger than the limit of 4 GiB; keep fewer channels or samples".into());
            }
        }
        Ok(data)
    }
}

/// Adds the data of a compressed block, which is given without its header. The library knows only deflate, and its
/// transposition is wrong for a block that ends within a record.
fn unpack(block: &[u8], data: &mut Vec<u8>) -> Result<(), String> {
    const DAMAGED: &str = "its compressed data is damaged; copy the file again";
    let (fields, packed) = block.split_at_checked(24).ok_or(DAMAGED)?;
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let (method, length) = (fields[2], number(&fields[8..16]).min(MAX_BYTES + 1));
    let packed = packed.get(..number(&fields[16..]) as usize).ok_or(DAMAGED)?;
    // Each odd method is the one before it, on transposed records.
    let width = if method % 2 == 0 { 1 } else { number(&fields[4..8]).max(1) as usize };
    let decoder: Box<dyn Read> = match method / 2 {
        0 => Box::new(flate2::read::ZlibDecoder::new(packed)),
        1 => Box::new(zstd::Decoder::new(packed).map_err(|_| DAMAGED)?),
        2 => Box::new(lz4_flex::frame::FrameDecoder::new(packed)),
        _ => return Err(format!("its group is compressed by an unknown method; {}", File::REWRITE)),
    };
    let mut bytes = Vec::new();
    decoder.take(length + 1).read_to_end(&mut bytes).ok().filter(|&read| read as u64 == length).ok_or(DAMAGED)?;
    let rows = bytes.len() / width;
    (0..rows).for_each(|row| data.extend((0..width).map(|column| bytes[column * rows + row])));
    data.extend(&bytes[rows * width..]);
    Ok(())
}
