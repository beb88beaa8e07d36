//! Messages between our processes. Each is its length as a `u32`, a `postcard` value, and then any number of `f64`s.

use std::io::{self, BufReader, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Fills `bytes` with one whole message.
pub fn encode(message: &impl Serialize, cells: &[f64], bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    bytes.extend([0; 4]);
    // Of all that we send, only a path can refuse to be encoded.
    postcard::to_io(message, &mut *bytes).map_err(|_| io::Error::other("a path is not valid Unicode"))?;
    cells.iter().for_each(|cell| bytes.extend_from_slice(&cell.to_le_bytes()));
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// The message in `payload`, which is what follows the length. Its numbers go into `cells`.
pub fn decode<T: DeserializeOwned>(payload: &[u8], cells: &mut [f64]) -> io::Result<T> {
    let (message, rest) = postcard::take_from_bytes(payload).map_err(io::Error::other)?;
    cells.iter_mut().zip(rest.as_chunks().0).for_each(|(cell, bytes)| *cell = f64::from_le_bytes(*bytes));
    Ok(message)
}

pub struct Sender<W> {
    pipe: W,
    buffer: Vec<u8>,
}

impl<W: Write> Sender<W> {
    pub fn new(pipe: W) -> Self {
        Self { pipe, buffer: Vec::new() }
    }

    /// In one write.
    pub fn send(&mut self, message: &impl Serialize, cells: &[f64]) -> io::Result<()> {
        encode(message, cells, &mut self.buffer)?;
        self.pipe.write_all(&self.buffer)
    }
}

pub struct Receiver<R> {
    pipe: BufReader<R>,
    buffer: Vec<u8>,
    limit: u32,
}

impl<R: Read> Receiver<R> {
    pub fn new(pipe: R) -> Self {
        Self::bounded(pipe, u32::MAX)
    }

    /// Refuses a message of more than `limit` bytes before it is read.
    pub fn bounded(pipe: R, limit: u32) -> Self {
        Self { pipe: BufReader::new(pipe), buffer: Vec::new(), limit }
    }

    pub fn receive<T: DeserializeOwned>(&mut self, cells: &mut [f64]) -> io::Result<T> {
        let mut length = [0; 4];
        self.pipe.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length);
        if length > self.limit {
            return Err(io::Error::other(format!("a message has {length} bytes, and the limit is {}", self.limit)));
        }
        self.buffer.resize(length as usize, 0);
        self.pipe.read_exact(&mut self.buffer)?;
        decode(&self.buffer, cells)
    }
}
