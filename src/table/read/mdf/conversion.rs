//! From a channel's raw values to physical ones.

use mdf4_rs::DecodedValue;
use mdf4_rs::blocks::{ConversionBlock, ConversionType};

use super::blocks::File;
use super::formula::Formula;

pub enum Conversion {
    /// The raw value. Also for values that only have names, such as gears.
    None,
    Numeric(Box<ConversionBlock>),
    Formula(Formula),
    /// Ranges of raw values with a rule each, and then the rule for all others. A range that only has a name, such as
    /// "not available", has no rule, and is a number only where the other rules would leave it as it is.
    Ranges(Vec<[f64; 2]>, Vec<Option<Conversion>>),
    Unknown,
}

impl Conversion {
    /// With the unit that it gives.
    pub fn read(file: &File, address: u64) -> Result<(Self, Option<String>), String> {
        Self::nested(file, address, true)
    }

    fn nested(file: &File, address: u64, is_outermost: bool) -> Result<(Self, Option<String>), String> {
        use ConversionType::*;
        if address == 0 {
            return Ok((Self::None, None));
        }
        let block: ConversionBlock = file.parse(address)?;
        let mut unit = file.text(block.unit_addr.unwrap_or_default())?;
        let conversion = match (block.conversion_type, block.values.len()) {
            (Identity, _) | (BitfieldText, _) => Self::None,
            (Linear, 2) | (Rational, 6) => Self::Numeric(block.into()),
            (TableLookupInterp | TableLookupNoInterp, count @ 4..) if count % 2 == 0 => Self::Numeric(block.into()),
            (RangeLookup, count @ 4..) if count % 3 == 1 => Self::Numeric(block.into()),
            (Algebraic, _) => {
                let text = file.text(block.refs.first().copied().unwrap_or_default())?;
                text.as_deref().and_then(Formula::parse).map_or(Self::Unknown, Self::Formula)
            }
            (kind @ (ValueToText | RangeToText), _) if is_outermost => {
                let bounds = block.values.chunks_exact(if kind == ValueToText { 1 } else { 2 });
                let ranges: Vec<[f64; 2]> = bounds.map(|range| [range[0], range[range.len() - 1]]).collect();
                let mut rules = Vec::new();
                for &link in &block.refs {
                    let is_rule = link != 0 && file.kind(link)? == b"##CC";
                    let (rule, its_unit) = is_rule.then(|| Self::nested(file, link, false)).transpose()?.unzip();
                    unit = unit.or(its_unit.flatten());
                    rules.push(rule);
                }
                match rules.iter().flatten() {
                    given if given.clone().all(|rule| matches!(rule, Self::None)) => Self::None,
                    given if given.clone().any(|rule| matches!(rule, Self::Unknown)) => Self::Unknown,
                    _ if rules.len() != ranges.len() + 1 => Self::Unknown,
                    _ => Self::Ranges(ranges, rules),
                }
            }
            _ => Self::Unknown,
        };
        Ok((conversion, unit))
    }

    pub fn apply(&self, raw: DecodedValue) -> f64 {
        let x = number(&raw);
        match self {
            Self::None => x,
            Self::Numeric(block) => match (block.conversion_type, &block.values[..]) {
                // The library gives the raw value where the divisor is small.
                (ConversionType::Rational, [a, b, c, d, e, f]) => (a * x * x + b * x + c) / (d * x * x + e * x + f),
                _ => block.apply_decoded(raw, &[]).map_or(f64::NAN, |value| number(&value)),
            },
            Self::Formula(formula) => formula.at(x),
            Self::Ranges(ranges, rules) => {
                let is_float = matches!(raw, DecodedValue::Float(_));
                let holds = |&[low, high]: &[f64; 2]| x == low || low < x && (x < high || x == high && !is_float);
                let rule = &rules[ranges.iter().position(holds).unwrap_or(ranges.len())];
                // A name may stand for its raw value, for that on the scale of the others, or for a fault.
                let named = || rules.iter().flatten().all(|rule| rule.apply(raw.clone()) == x).then_some(x);
                rule.as_ref().map(|rule| rule.apply(raw.clone())).or_else(named).unwrap_or(f64::NAN)
            }
            Self::Unknown => f64::NAN,
        }
    }
}

fn number(value: &DecodedValue) -> f64 {
    match *value {
        DecodedValue::Float(number) => number,
        DecodedValue::SignedInteger(number) => number as f64,
        DecodedValue::UnsignedInteger(number) => number as f64,
        _ => f64::NAN,
    }
}
