//! What is known of a value's unit, and what arithmetic makes of that.

use itertools::{Itertools, iproduct};

use crate::table::units::DimensionError;
use crate::workflow::{Measure, Scale};

/// How far a factor that converts by hand may be rounded, as 9550 is for 9549.3.
const ROUNDED: f64 = 5e-3;
/// Bounds the work on a long product of numbers.
const MOST_SCALINGS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Quantity {
    /// A signal without a unit, or a value that was taken out of its unit by hand.
    #[default]
    Unknown,
    /// Written numbers, with the value if there is only one. They are in the unit of what they are added to.
    Number(Option<f64>),
    /// A condition, a sign or a count. It leaves a product's unit as it is.
    Plain,
    Measured(Measured),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    /// Units with their exponents.
    factors: Vec<(Measure, i32)>,
    zero: Zero,
    /// Empty unless it was multiplied by something without a unit, which may have converted it or not. Then these are
    /// the factors by which it may have been converted.
    scalings: Vec<f64>,
}

/// Whether a unit's offset applies: a difference of 1 degC is 1 K.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Zero {
    Absolute,
    Difference,
    /// As in `temperature - 20`.
    Either,
}

/// Why a value cannot be brought into another unit.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Misfit {
    #[error(transparent)]
    Dimension(#[from] DimensionError),
    #[error("no conversion is known")]
    NoConversion,
    #[error("a factor without a unit may or may not be meant to convert between them")]
    Scaled,
    #[error("their zeros differ, and a value may be a difference or not")]
    Zeros,
}

/// How two values in one unit are joined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Join {
    Sum,
    Difference,
    /// By `if`, `min`, `max` or a comparison.
    Choice,
}

impl From<&Measure> for Quantity {
    fn from(measure: &Measure) -> Self {
        let zero = if measure.is_difference() { Zero::Difference } else { Zero::Absolute };
        let measured = || Measured { factors: vec![(measure.clone().without_role(), 1)], zero, scalings: Vec::new() };
        if measure.text.is_some() { Self::Measured(measured()) } else { Self::Unknown }
    }
}

impl Quantity {
    /// Of a column with this unit in its header.
    pub fn of(unit: Option<&String>) -> Self {
        Self::from(&Measure::of_text(unit.cloned()))
    }

    /// `measure` says more than a header's name for the same unit: its definition, and whether it is a difference.
    pub(super) fn refined_by(self, measure: &Measure) -> Self {
        let name = self.nominal().text;
        if name.is_none() || name == measure.text { Self::from(measure) } else { self }
    }

    pub fn seconds() -> Self {
        Self::from(&Measure::seconds())
    }

    /// The unit that the value is in, or none if that is in doubt.
    pub fn measure(&self) -> Measure {
        match self {
            Self::Measured(own) if own.scalings.is_empty() && !own.factors.is_empty() => match own.unit() {
                unit if !unit.may_have_offset() => unit,
                _ if own.zero == Zero::Either => Measure::default(),
                unit => unit.with_role(own.zero == Zero::Difference),
            },
            _ => Measure::default(),
        }
    }

    /// The unit of its signals, whatever they have been multiplied by.
    pub fn nominal(&self) -> Measure {
        if let Self::Measured(own) = self { own.unit() } else { Measure::default() }
    }

    /// For a value that is probably in this unit: it passes where that needs no conversion.
    pub fn in_doubt(self) -> Self {
        self.scaled(None)
    }

    pub(super) fn into_difference(self) -> Self {
        if let Self::Measured(own) = self { Self::Measured(Measured { zero: Zero::Difference, ..own }) } else { self }
    }

    /// What takes its number into `target`. One without a unit is taken to be in that already.
    pub fn conversion(&self, target: &Measure) -> Result<Scale, Misfit> {
        let own = match self {
            Self::Measured(own) if target.text.is_some() => own,
            Self::Plain => {
                return Ok(Measure::product(&[]).conversion(target).ok().flatten().unwrap_or(Scale::IDENTITY));
            }
            _ => return Ok(Scale::IDENTITY),
        };
        let scale = match own.unit().conversion(&target.clone().without_role()) {
            Ok(Some(scale)) => scale,
            // The factor has a dimension of its own, as in `9.81 * mass`.
            _ if !own.scalings.is_empty() => return Ok(Scale::IDENTITY),
            other => other?.ok_or(Misfit::NoConversion)?,
        };
        let scale = if own.zero == Zero::Difference { Scale { offset: 0.0, ..scale } } else { scale };
        match &own.scalings[..] {
            [] if own.zero == Zero::Either && scale.offset != 0.0 => Err(Misfit::Zeros),
            [] => Ok(scale),
            scalings if scale.offset == 0.0 && scalings.iter().any(|&by| is_near(by, scale.factor)) => {
                Ok(Scale::IDENTITY)
            }
            _ => Err(Misfit::Scaled),
        }
    }

    /// Under a declared unit, or none. Where that cannot convert the number but may be true of it, it is a label, and
    /// the misfit comes with it.
    pub fn declared(self, unit: &Measure) -> Result<(Scale, Self, Option<Misfit>), Misfit> {
        if unit.text.is_none() {
            let (scale, quantity) = self.into_ratio();
            return Ok((scale, quantity, None));
        }
        let (scale, doubt) = match self.conversion(unit) {
            Ok(scale) => (scale, None),
            Err(Misfit::NoConversion) if self.nominal().is_pure() => (self.clone().into_ratio().0, None),
            Err(doubt @ (Misfit::NoConversion | Misfit::Scaled)) => (Scale::IDENTITY, Some(doubt)),
            Err(misfit) => return Err(misfit),
        };
        // Its own definition of that name says more.
        let unit = Some(self.nominal()).filter(|own| own.text == unit.text).unwrap_or(unit.clone());
        let is_difference = matches!(self, Self::Measured(Measured { zero: Zero::Difference, .. }));
        Ok((scale, Self::from(&unit.with_role(is_difference)), doubt))
    }

    /// A ratio such as kW/W as the pure number that it is. Any other value stays as it is.
    pub(super) fn into_ratio(self) -> (Scale, Self) {
        if let Self::Measured(own) = &self
            && own.scalings.is_empty()
            && own.factors.len() > 1
            && own.factors.iter().all(|(unit, _)| !unit.is_pure() && !unit.to_string().contains('%'))
            && own.unit().is_pure()
            && let Ok(scale) = self.conversion(&Measure::product(&[]))
        {
            return (scale, Self::Measured(Measured { factors: Vec::new(), ..own.clone() }));
        }
        (Scale::IDENTITY, self)
    }

    /// Multiplied by `other` to the power of `exponent`, which is 1 or -1.
    pub(super) fn times(self, other: Self, exponent: i32) -> Self {
        use Quantity::*;
        match (self, other) {
            (Number(Some(left)), Number(Some(right))) => Number(Some(left * right.powi(exponent))),
            (Number(Some(1.0)), right @ Measured(_)) if exponent < 0 => right.power(-1.0),
            (left, right @ Measured(_)) if exponent < 0 => left.times(right.power(-1.0), 1),
            (Measured(left), Measured(right)) => left.times(right),
            (own @ Measured(_), Plain) | (Plain, own @ Measured(_)) => own,
            (own @ Measured(_), Number(by)) | (Number(by), own @ Measured(_)) => {
                own.scaled(by.map(|by| by.powi(exponent)))
            }
            (own @ Measured(_), Unknown) | (Unknown, own @ Measured(_)) => own.scaled(None),
            (Unknown, _) | (_, Unknown) => Unknown,
            (Plain, Plain) => Plain,
            _ => Number(None),
        }
    }

    /// Multiplying by 1 says that the number is to be taken as it is, and by -1 only turns the sign.
    fn scaled(self, by: Option<f64>) -> Self {
        match (self, by) {
            (Self::Measured(_), Some(1.0)) => Self::Unknown,
            (Self::Measured(own), _) if by != Some(-1.0) => {
                let by: Vec<f64> = [1.0].into_iter().chain(by.map(f64::abs)).collect();
                Self::Measured(Measured { scalings: products(own.readings(), &by), ..own })
            }
            (same, _) => same,
        }
    }

    pub(super) fn power(self, exponent: f64) -> Self {
        let own = match self {
            Self::Number(value) => return Self::Number(value.map(|value| value.powf(exponent))),
            Self::Measured(own) if !own.has_offset() => own,
            Self::Plain => return self,
            _ => return Self::Unknown,
        };
        let raised = |(unit, own): (Measure, i32)| {
            let raised = f64::from(own) * exponent;
            (raised.fract() == 0.0 && raised.abs() <= 99.0).then_some((unit, raised as i32))
        };
        let scalings = own.scalings.iter().map(|by| by.powf(exponent)).collect();
        let factors: Option<Vec<_>> = own.factors.into_iter().map(raised).collect();
        factors.map_or(Self::Unknown, |factors| Measured::product(factors, scalings))
    }

    /// The scale for each side, and the unit of the result.
    pub(super) fn joined(self, other: Self, join: Join) -> Result<([Scale; 2], Self), Misfit> {
        use Quantity::*;
        let joined = match (self, other) {
            (Measured(left), Measured(right)) => {
                return left.joined(right, join).map(|(scale, joined)| ([Scale::IDENTITY, scale], joined));
            }
            (own @ Measured(_), bare) => {
                let (scale, own) = own.into_ratio();
                let zero = (join == Join::Difference).then_some(Zero::Either);
                return Ok(([scale, Scale::IDENTITY], own.shifted(&bare, join, zero)));
            }
            (bare, own @ Measured(_)) => {
                let (scale, own) = own.into_ratio();
                let zero = if bare == Unknown { Zero::Either } else { Zero::Difference };
                return Ok((
                    [Scale::IDENTITY, scale],
                    own.shifted(&bare, join, (join == Join::Difference).then_some(zero)),
                ));
            }
            (Number(Some(left)), Number(Some(right))) if join != Join::Choice => {
                Number(Some(if join == Join::Sum { left + right } else { left - right }))
            }
            (Unknown, _) | (_, Unknown) => Unknown,
            (Plain, Plain | Number(Some(0.0 | 1.0))) | (Number(Some(0.0 | 1.0)), Plain) => Plain,
            _ => Number(None),
        };
        Ok(([Scale::IDENTITY; 2], joined))
    }

    /// Joined with a value without a unit. If it is absolute, the result has `zero`.
    fn shifted(self, bare: &Self, join: Join, zero: Option<Zero>) -> Self {
        let Self::Measured(own) = self else { return self };
        let is_zero_of_a_scale = |number: f64| {
            let may_be_fahrenheit =
                !own.scalings.is_empty() || own.unit().unit().is_some_and(|unit| unit.factor != 1.0);
            (273.0..=273.2).contains(&number)
                || (459.0..=460.0).contains(&number)
                || number == 32.0 && may_be_fahrenheit
        };
        let is_temperature = || own.unit().unit().is_some_and(|unit| unit.is_temperature());
        match bare {
            // It was converted by hand.
            Self::Number(Some(number))
                if join != Join::Choice && is_temperature() && is_zero_of_a_scale(number.abs()) =>
            {
                Self::Unknown
            }
            _ if own.zero == Zero::Absolute => Self::Measured(Measured { zero: zero.unwrap_or(own.zero), ..own }),
            _ => Self::Measured(own),
        }
    }
}

impl Measured {
    fn unit(&self) -> Measure {
        Measure::product(&self.factors)
    }

    /// The factors by which it may have been converted.
    fn readings(&self) -> &[f64] {
        if self.scalings.is_empty() { &[1.0] } else { &self.scalings }
    }

    /// A product of such a value, as of a temperature in degC, converts to no other unit.
    fn has_offset(&self) -> bool {
        self.zero != Zero::Difference && self.unit().unit().is_some_and(|unit| unit.offset != 0.0)
    }

    fn times(self, other: Self) -> Quantity {
        if self.has_offset() || other.has_offset() {
            return Quantity::Unknown;
        }
        let is_scaled = !self.scalings.is_empty() || !other.scalings.is_empty();
        let scalings = if is_scaled { products(self.readings(), other.readings()) } else { Vec::new() };
        let mut factors = self.factors;
        for (unit, exponent) in other.factors {
            match factors.iter_mut().find(|(own, _)| own.text == unit.text && !own.differs_from(&unit)) {
                Some((_, own)) => *own += exponent,
                None => factors.push((unit, exponent)),
            }
        }
        Self::product(factors, scalings)
    }

    fn product(mut factors: Vec<(Measure, i32)>, scalings: Vec<f64>) -> Quantity {
        factors.retain(|(unit, exponent)| *exponent != 0 && unit.differs_from(&Measure::product(&[])));
        let mut product = Self { factors, zero: Zero::Either, scalings };
        // What is left of degC in a product was a difference.
        product.zero = if product.has_offset() { Zero::Difference } else { Zero::Either };
        let is_known = matches!(product.factors[..], [(_, 1)]) || product.unit().unit().is_some();
        if is_known { Quantity::Measured(product) } else { Quantity::Unknown }
    }

    /// With the scale for `right`.
    fn joined(self, right: Self, join: Join) -> Result<(Scale, Quantity), Misfit> {
        use Zero::*;
        let zero = match (join, self.zero, right.zero) {
            (Join::Difference, Absolute, Absolute) | (_, Difference, Difference) => Difference,
            (_, Either, _) | (_, _, Either) | (Join::Difference, Difference, Absolute) => Either,
            _ => Absolute,
        };
        let (conversion, is_scaled) =
            (right.unit().conversion(&self.unit()), [&self, &right].map(|it| !it.scalings.is_empty()));
        let Ok(Some(mut scale)) = conversion else {
            // A factor has a dimension of its own.
            return match is_scaled {
                [false, false] => Err(conversion.err().map_or(Misfit::NoConversion, Misfit::from)),
                [true, true] => Ok((Scale::IDENTITY, Quantity::Unknown)),
                _ => Ok((
                    Scale::IDENTITY,
                    Quantity::Measured(Self { zero: Either, ..if is_scaled[0] { right } else { self } }),
                )),
            };
        };
        match (self.zero, right.zero) {
            (_, Difference) => scale.offset = 0.0,
            (Absolute, Absolute) if join != Join::Sum => {}
            _ if scale.offset != 0.0 => return Err(Misfit::Zeros),
            _ => {}
        }
        if is_scaled == [false; 2] {
            return Ok((scale, Quantity::Measured(Self { zero, ..self })));
        }
        let fits =
            |left: &f64| scale.offset == 0.0 && right.readings().iter().any(|by| is_near(by / left, scale.factor));
        let scalings: Vec<f64> = self.readings().iter().copied().filter(fits).collect();
        let joined = match is_scaled {
            _ if scalings.is_empty() => return Err(Misfit::Scaled),
            [false, _] => self,
            [_, false] => right,
            _ => Self { scalings, ..self },
        };
        Ok((Scale::IDENTITY, Quantity::Measured(Self { zero, ..joined })))
    }
}

fn is_near(factor: f64, other: f64) -> bool {
    (factor / other - 1.0).abs() <= ROUNDED
}

fn products(left: &[f64], right: &[f64]) -> Vec<f64> {
    iproduct!(left, right).map(|(left, right)| left * right).unique_by(|it| it.to_bits()).take(MOST_SCALINGS).collect()
}
