//! The value at a step of zero, from the values at ever finer steps.

/// Differences below this part of the values are rounding.
const ROUNDING: f64 = 1e-11;
/// The orders that count as convergence. Below the first, the rest of the error is too large to tell.
const ORDERS: [f64; 2] = [0.4, 5.0];
/// Two orders are the same if they differ by no more than this part.
const SAME_ORDER: f64 = 0.35;

/// A step and the value there.
pub type Point = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub limit: f64,
    /// The power of the step with which the error falls, where the runs show one.
    pub order: Option<f64>,
    /// How far the true limit may be from `limit`, if there is no order to go by.
    pub doubt: f64,
    /// Whether the differences between the runs fall away.
    pub settles: bool,
    /// Whether the coarser runs show the same order, which scatter would hardly do by chance.
    pub is_confirmed: bool,
    /// How far off `limit` may be, unless the order is confirmed.
    pub unproven: f64,
}

impl Estimate {
    /// From at least three points, the finest last.
    pub fn of(points: &[Point]) -> Option<Self> {
        let &[.., coarse, middle, fine] = points else { return None };
        let rounding = ROUNDING * middle.1.abs().max(fine.1.abs());
        let differences: Vec<f64> = points.windows(2).map(|pair| (pair[0].1 - pair[1].1).abs()).collect();
        let (last, before) = ((middle.1 - fine.1).abs(), (coarse.1 - middle.1).abs());
        if last.max(before) <= rounding {
            return Some(Self {
                limit: fine.1,
                order: None,
                doubt: 0.0,
                settles: true,
                is_confirmed: true,
                unproven: 0.0,
            });
        }
        // Three values fit an order by chance too easily, so the coarser runs must lie farther off.
        let first_order = order([points[0], points[1], points[2]]).filter(|_| points.len() > 3);
        let order = order([coarse, middle, fine]).filter(|_| differences[0] > last.max(0.5 * before));
        Some(match order {
            Some(order) => {
                let rest = (middle.1 - fine.1) / ((middle.0 / fine.0).powf(order) - 1.0);
                let is_confirmed = first_order.is_some_and(|first| (first / order - 1.0).abs() <= SAME_ORDER);
                let unproven = if is_confirmed { 0.0 } else { last };
                Self { limit: fine.1 - rest, order: Some(order), doubt: 0.0, settles: true, is_confirmed, unproven }
            }
            None => {
                let settles = last <= 0.25 * differences[0].max(before) && last <= before.max(0.1 * differences[0]);
                let doubt = if settles { last } else { last.max(before) };
                Self { limit: fine.1, order: None, doubt, settles, is_confirmed: false, unproven: doubt }
            }
        })
    }
}

/// The `p` with which `limit + factor * step^p` goes through the points, if it is among [`ORDERS`].
fn order([coarse, middle, fine]: [Point; 3]) -> Option<f64> {
    let wanted = (coarse.1 - middle.1) / (middle.1 - fine.1);
    let ratio = |order: f64| ((coarse.0 / middle.0).powf(order) - 1.0) / (1.0 - (fine.0 / middle.0).powf(order));
    let halve = |[low, high]: [f64; 2], _| {
        let half = (low + high) / 2.0;
        if ratio(half) < wanted { [half, high] } else { [low, half] }
    };
    (ratio(ORDERS[0])..=ratio(ORDERS[1])).contains(&wanted).then(|| (0..50).fold(ORDERS, halve)[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: [f64; 4]) -> Estimate {
        Estimate::of(&[1.0, 0.5, 0.25, 0.125].into_iter().zip(values).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_power_of_the_step_is_found_on_any_steps() {
        for (steps, order) in itertools::iproduct!([[0.8, 0.4, 0.2, 0.1], [1.0, 0.2, 0.1, 0.02]], [0.5, 1.0, 2.0, 3.0])
        {
            let found = Estimate::of(&steps.map(|step: f64| (step, 7.0 - 3.0 * step.powf(order)))).unwrap();
            assert!((found.limit - 7.0).abs() < 1e-9 && (found.order.unwrap() - order).abs() < 1e-9, "{found:?}");
        }
    }

    #[test]
    fn values_that_grow_or_wander_do_not_settle() {
        for values in [[1.0, 2.0, 4.0, 8.0], [1.0, 2.0, 3.0, 4.0], [1.0, 1.3, 0.9, 1.2], [1.0, 1.01, 1.5, 1.7]] {
            assert!(!of(values).settles, "{values:?}");
        }
        assert!(of([900.0, 1.2, 1.0, 1.1]).settles);
        assert_eq!(
            of([2.0; 4]),
            Estimate { limit: 2.0, order: None, doubt: 0.0, settles: true, is_confirmed: true, unproven: 0.0 }
        );
    }
}
