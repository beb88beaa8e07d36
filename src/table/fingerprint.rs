//! One number for each column, which tells whether two runs agree in it though neither has kept it.

use super::Kind;

/// Two columns with the same numbers have the same fingerprint. One differing cell always changes it.
#[derive(Clone, Debug)]
pub struct Fingerprints {
    sums: Vec<u64>,
    /// The columns of 64-bit integers, whose cells are not the numbers themselves.
    wide: Vec<(usize, Kind)>,
    numbers: Vec<f64>,
}

impl Fingerprints {
    pub fn new(kinds: impl ExactSizeIterator<Item = Kind>) -> Self {
        let sums = vec![0; kinds.len()];
        let wide = kinds.enumerate().filter(|(_, kind)| matches!(kind, Kind::Int64 | Kind::UInt64)).collect();
        Self { sums, wide, numbers: Vec::new() }
    }

    pub fn add(&mut self, row: &[f64]) {
        if !self.wide.is_empty() {
            row.clone_into(&mut self.numbers);
        }
        for &(column, kind) in &self.wide {
            let number = kind.number(row[column]);
            if kind.cell(number).to_bits() == row[column].to_bits() {
                self.numbers[column] = number;
            }
        }
        for (sum, &number) in self.sums.iter_mut().zip(if self.wide.is_empty() { row } else { &self.numbers }) {
            let bits = if number == 0.0 { 0 } else { number.to_bits() };
            *sum = ((*sum ^ bits).wrapping_add(1)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        }
    }

    pub fn finish(self) -> Vec<u64> {
        self.sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(kind: Kind, cells: &[f64]) -> u64 {
        let mut fingerprints = Fingerprints::new([kind].into_iter());
        cells.iter().for_each(|&cell| fingerprints.add(&[cell]));
        fingerprints.finish()[0]
    }

    #[test]
    fn equal_numbers_agree_whatever_their_kind() {
        assert_eq!(of(Kind::Real, &[-0.0, -3.0]), of(Kind::Int64, &[0.0, -3.0].map(|it| Kind::Int64.cell(it))));
    }

    #[test]
    fn a_last_bit_a_sign_the_order_and_the_length_all_count() {
        let columns: [&[f64]; 7] =
            [&[1.0, 2.0], &[1.0f64.next_up(), 2.0], &[-1.0, -2.0], &[2.0, 1.0], &[0.0, 1.0, 2.0], &[0.0], &[0.0, 0.0]];
        let sums: std::collections::HashSet<u64> = columns.iter().map(|cells| of(Kind::Real, cells)).collect();
        assert_eq!(sums.len(), columns.len());
        let large = [1 << 60, (1 << 60) + 1].map(|bits| of(Kind::Int64, &[f64::from_bits(bits)]));
        assert_ne!(large[0], large[1]);
    }
}
