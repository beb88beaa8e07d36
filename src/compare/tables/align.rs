//! Finds the time shift at which two curves fit best, and refuses one that the curves do not settle.
//!
//! The misfit of a shift is the variance of the curves' difference over the sum of their own variances, where they
//! overlap. It is 0 for a perfect fit, about 1 for unrelated curves, and the same whatever their unit and their bias.

use std::f64::consts::TAU;

use nalgebra::Complex;

use crate::compare::tube::Curve;

/// The most points of both curves together on the grid on which all shifts are tried.
const MOST_POINTS: f64 = 500_000.0;
/// The most points at which the best of those shifts is refined.
const MOST_REFINED: f64 = 100_000.0;
const WORST_MISFIT: f64 = 0.2;
/// A shift with less than this multiple of the best misfit fits as well.
const AS_WELL: f64 = 2.0;
/// The part of the shorter curve over which the shifts that fit as well may spread.
const WIDEST: f64 = 0.1;
/// A part of a variance that rounding can account for.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq)]
pub enum Unaligned {
    Constant {
        in_reference: bool,
    },
    Unlike,
    /// Separate shifts, which fit about equally well.
    Several(Vec<f64>),
    /// Every shift between these two fits about equally well.
    Range([f64; 2]),
}

/// What to add to the time of `actual`. The curves overlap by at least half of the shorter one.
pub fn shift(reference: Curve<'_>, actual: Curve<'_>) -> Result<f64, Unaligned> {
    let owned = [finite(reference, true)?, finite(actual, false)?];
    let curves = owned.each_ref().map(|(time, values)| Curve { time, values });
    let lengths = curves.map(|curve| curve.time[curve.time.len() - 1] - curve.time[0]);
    let intervals = [0, 1].map(|side| lengths[side] / (curves[side].time.len() - 1) as f64);
    let step = (intervals[0].max(intervals[1]) / 2.0).max((lengths[0] + lengths[1]) / MOST_POINTS);
    let [first, second] = [0, 1].map(|side| {
        let at = |point: usize| curves[side].at(curves[side].time[0] + point as f64 * step);
        centred((0..=(lengths[side] / step).round() as usize).map(at).collect())
    });
    let (least_lag, misfits) = misfits(&first, &second);
    let shift_of = |index: usize| curves[0].time[0] - curves[1].time[0] + (least_lag + index as isize) as f64 * step;
    let refined = |index: usize| rounded(refine(curves, shift_of(index), step), intervals[0].min(intervals[1]) / 100.0);

    let least_of = |indices: &[usize]| indices.iter().copied().min_by(|&a, &b| misfits[a].total_cmp(&misfits[b]));
    let all: Vec<usize> = (0..misfits.len()).collect();
    let best = least_of(&all).filter(|&best| misfits[best] <= WORST_MISFIT).ok_or(Unaligned::Unlike)?;
    // Another shift may fit better than the grid shows, by as much as one step of the grid changes the fit.
    let neighbours = [best.saturating_sub(1), (best + 1).min(misfits.len() - 1)].map(|index| misfits[index]);
    let grid = neighbours.into_iter().filter(|misfit| misfit.is_finite()).fold(misfits[best], f64::max) - misfits[best];
    let bound = AS_WELL * misfits[best].max(0.0) + grid + ROUNDING;
    let good: Vec<usize> = all.into_iter().filter(|&index| misfits[index] <= bound).collect();
    let (low, high) = (good[0], good[good.len() - 1]);
    let mut groups: Vec<&[usize]> = good.chunk_by(|a, b| a + 1 == *b).collect();
    // Noise may split one group of good shifts. Two groups count as two if a clearly worse fit lies between them.
    let is_split = misfits[low..=high].iter().any(|&misfit| misfit > AS_WELL * bound);
    if is_split {
        groups.sort_by(|a, b| shift_of(a[0]).abs().total_cmp(&shift_of(b[0]).abs()));
        let mut shifts: Vec<f64> = groups.into_iter().take(4).filter_map(least_of).map(refined).collect();
        shifts.sort_by(f64::total_cmp);
        return Err(Unaligned::Several(shifts));
    }
    let widest = (WIDEST * first.len().min(second.len()) as f64).max(4.0);
    if low == 0 || high + 1 == misfits.len() || (high - low) as f64 > widest {
        return Err(Unaligned::Range([low, high].map(|index| rounded(shift_of(index), step))));
    }
    Ok(refined(best))
}

/// The times and values of the samples that are numbers, with at least two of each.
fn finite(curve: Curve<'_>, in_reference: bool) -> Result<(Vec<f64>, Vec<f64>), Unaligned> {
    let (time, values): (Vec<f64>, Vec<f64>) =
        curve.time.iter().zip(curve.values).filter(|(_, value)| value.is_finite()).unzip();
    let moves = time.first() < time.last() && values.iter().any(|value| *value != values[0]);
    if moves { Ok((time, values)) } else { Err(Unaligned::Constant { in_reference }) }
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

/// To the power of ten that is at most `resolution`.
fn rounded(value: f64, resolution: f64) -> f64 {
    let scale = 10f64.powf(-resolution.log10().floor());
    (value * scale).round() / scale + 0.0
}

/// The least lag of `second`, and the misfit of each from there on. It is infinite where both curves are flat.
fn misfits(first: &[f64], second: &[f64]) -> (isize, Vec<f64>) {
    let products = correlation(first, second);
    let running = |values: &[f64]| {
        let mut sums = vec![[0.0; 2]];
        for (index, value) in values.iter().enumerate() {
            sums.push([sums[index][0] + value, sums[index][1] + value * value]);
        }
        sums
    };
    let sums = [running(first), running(second)];
    let whole = sums[0][first.len()][1] + sums[1][second.len()][1];
    let [own, other] = [first.len(), second.len()].map(usize::cast_signed);
    let overlap = (own.min(other) + 1) / 2;
    let misfit = |lag: isize| {
        let (from, to) = (lag.max(0), own.min(other + lag));
        let part = |side: usize, lag: isize, power: usize| {
            sums[side][(to - lag) as usize][power] - sums[side][(from - lag) as usize][power]
        };
        let (count, a, b) = ((to - from) as f64, part(0, 0, 0), part(1, lag, 0));
        let variances = part(0, 0, 1) + part(1, lag, 1) - (a * a + b * b) / count;
        let covariance = products[lag.rem_euclid(products.len().cast_signed()) as usize] - a * b / count;
        if variances > ROUNDING.sqrt() * whole { 1.0 - 2.0 * covariance / variances } else { f64::INFINITY }
    };
    (overlap - other, (overlap - other..=own - overlap).map(misfit).collect())
}

/// At each lag, the sum of `first[k + lag] * second[k]`. Negative lags count from the end.
fn correlation(first: &[f64], second: &[f64]) -> Vec<f64> {
    let size = (first.len() + second.len()).next_power_of_two();
    let turns: Vec<_> = (0..size / 2).map(|k| (-TAU * k as f64 / size as f64).sin_cos()).collect();
    let turns: Vec<_> = turns.into_iter().map(|(sine, cosine)| Complex::new(cosine, sine)).collect();
    let [first, second] = [first, second].map(|values| {
        fourier((0..size).map(|k| Complex::new(values.get(k).copied().unwrap_or(0.0), 0.0)).collect(), &turns)
    });
    let product = first.iter().zip(&second).map(|(a, b)| a.conj() * b).collect();
    fourier(product, &turns).into_iter().map(|sum| sum.re / size as f64).collect()
}

/// The discrete Fourier transform of a power of two of values, given the first half of the roots of unity.
fn fourier(values: Vec<Complex<f64>>, turns: &[Complex<f64>]) -> Vec<Complex<f64>> {
    let (size, bits) = (values.len(), values.len().trailing_zeros());
    let mut values: Vec<_> = (0..size).map(|k| values[k.reverse_bits() >> (usize::BITS - bits)]).collect();
    for half in (0..bits).map(|level| 1 << level) {
        for block in values.chunks_exact_mut(2 * half) {
            let (evens, odds) = block.split_at_mut(half);
            for ((even, odd), turn) in evens.iter_mut().zip(odds).zip(turns.iter().step_by(size / (2 * half))) {
                let turned = *odd * turn;
                (*even, *odd) = (*even + turned, *even - turned);
            }
        }
    }
    values
}

/// The shift within a `step` of `near` at which the difference varies least, by golden-section search.
fn refine([reference, actual]: [Curve<'_>; 2], near: f64, step: f64) -> f64 {
    let golden = (5f64.sqrt() - 1.0) / 2.0;
    let from = reference.time[0].max(actual.time[0] + near + step);
    let to = reference.time[reference.time.len() - 1].min(actual.time[actual.time.len() - 1] + near - step);
    // The points fall evenly between the samples. Otherwise the shift at which interpolation smooths noise most wins.
    let spacing = golden * (step / 2.0).max((to - from) / MOST_REFINED);
    let times = (0..((to - from) / spacing) as usize).map(|point| from + point as f64 * spacing);
    let points: Vec<(f64, f64)> = times.map(|time| (time, reference.at(time))).collect();
    if points.len() < 2 {
        return near;
    }
    let spread = |shift: f64| {
        let gaps = centred(points.iter().map(|(time, value)| actual.at(time - shift) - value).collect());
        (shift, gaps.iter().map(|gap| gap * gap).sum::<f64>())
    };
    let (mut low, mut high) = (near - step, near + step);
    let (mut left, mut right) = (spread(high - golden * (high - low)), spread(low + golden * (high - low)));
    for _ in 0..32 {
        if left.1 <= right.1 {
            (high, right) = (right.0, left);
            left = spread(high - golden * (high - low));
        } else {
            (low, left) = (left.0, right);
            right = spread(low + golden * (high - low));
        }
    }
    (low + high) / 2.0
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn sampled(stop: f64, step: f64, mut value: impl FnMut(f64) -> f64) -> [Vec<f64>; 2] {
        let time: Vec<f64> = (0..=(stop / step).round() as usize).map(|row| row as f64 * step).collect();
        [time.clone(), time.into_iter().map(&mut value).collect()]
    }

    fn found(reference: &[Vec<f64>; 2], actual: &[Vec<f64>; 2]) -> Result<f64, Unaligned> {
        let [reference, actual] = [reference, actual].map(|[time, values]| Curve { time, values });
        shift(reference, actual)
    }

    #[test]
    fn finds_the_lead_in_whatever_the_rates_the_unit_the_bias_and_the_noise() {
        for seed in 0..30 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let knots = sampled(300.0, 7.5, |time| if time == 0.0 { 0.0 } else { random.random_range(0.0..30.0) });
            let cycle = |time: f64| Curve { time: &knots[0], values: &knots[1] }.at(time);
            let (lead, scale) = (random.random_range(0.0..60.0), 10f64.powi(random.random_range(-6..6)));
            let [fine, coarse] = [[0.05, 0.1, 0.25], [0.1, 0.5, 1.0]].map(|steps| steps[random.random_range(0..3)]);
            let noisy = |time| scale * (1.02 * cycle(time - lead) + 3.0 + random.random_range(-0.5..0.5));
            let (log, run) = (sampled(310.0 + lead, fine, noisy), sampled(300.0, coarse, |time| scale * cycle(time)));
            let shifts = [found(&log, &run).unwrap(), -found(&run, &log).unwrap()];
            assert!(shifts.iter().all(|shift| (shift - lead).abs() < 0.05), "{seed}: {shifts:?} for {lead}");
        }
    }

    #[test]
    fn a_copy_gives_its_shift_exactly() {
        let responses: [fn(f64) -> f64; 3] =
            [|t| 1.0 - (-t.max(0.0) / 5.0).exp(), |t| f64::from(t > 9.95), |t| (t.max(0.0).powi(2) / 50.0).sin()];
        for response in responses {
            let (late, early) = (sampled(52.3, 0.1, |time| response(time - 12.3)), sampled(40.0, 0.1, response));
            assert_eq!((found(&late, &early), found(&early, &late)), (Ok(12.3), Ok(-12.3)));
        }
    }

    #[test]
    fn what_repeats_or_only_rises_settles_no_shift() {
        for seed in 0..30 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let (period, noise) = (random.random_range(1.0..30.0), [1e-12, 0.01, 0.2][seed as usize % 3]);
            let mut pair = |shape: &dyn Fn(f64) -> f64| {
                let log = sampled(112.0, 0.1, |time| shape(time - 12.0) + random.random_range(-noise..noise));
                found(&log, &sampled(100.0, 0.1, shape))
            };
            assert!(matches!(pair(&|time| (TAU * time / period).sin()), Err(Unaligned::Several(_))), "{seed}");
            assert!(
                matches!(pair(&|time| (time / period).rem_euclid(1.0).round()), Err(Unaligned::Several(_))),
                "{seed}"
            );
            assert!(matches!(pair(&|time| time / period), Err(Unaligned::Range(_))), "{seed}");
            assert_eq!(pair(&|_| 1.0), Err(Unaligned::Constant { in_reference: false }));
        }
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let [one, other] = [(); 2].map(|()| sampled(100.0, 0.1, |_| random.random()));
        assert_eq!(found(&one, &other), Err(Unaligned::Unlike));
    }
}
