use super::*;

const UNSIGNED: u8 = 0;
const FLOAT: u8 = 4;
const TEXT: u8 = 7;

/// An MDF file that is being written.
struct Blocks(Vec<u8>);

impl Blocks {
    fn new() -> Self {
        Self([&b"MDF     4.10    "[..], &[0; 152]].concat())
    }

    fn add(&mut self, kind: &str, links: &[u64], data: &[u8]) -> u64 {
        let (address, length) = (self.0.len() as u64, 24 + 8 * links.len() + data.len());
        self.0.extend(format!("##{kind}\0\0\0\0").bytes());
        self.0.extend([length as u64, links.len() as u64].iter().chain(links).flat_map(|word| word.to_le_bytes()));
        self.0.extend(data);
        self.0.resize(self.0.len().next_multiple_of(8), 0);
        address
    }

    fn text(&mut self, text: &str) -> u64 {
        self.add("TX", &[], format!("{text}\0").as_bytes())
    }

    fn conversion(&mut self, kind: u8, links: &[u64], values: &[f64]) -> u64 {
        let head = [kind, 0, 0, 0, links.len() as u8, 0, values.len() as u8, 0];
        let numbers = [0.0, 0.0].iter().chain(values).flat_map(|value| value.to_le_bytes());
        self.add("CC", &[&[0; 4], links].concat(), &head.into_iter().chain(numbers).collect::<Vec<_>>())
    }

    /// A group of one channel in front of the others. Each sample is a time and the channel's 64 bits.
    fn group(mut self, name: &str, kind: u8, conversion: u64, samples: &[(f64, u64)]) -> Self {
        let mut channel = |name, next, conversion, [role, sync, kind, offset]: [u8; 4]| {
            let name = self.text(name);
            let data = [&[role, sync, kind, 0, offset, 0, 0, 0, 64][..], &[0; 63]].concat();
            self.add("CN", &[next, 0, name, 0, conversion, 0, 0, 0], &data)
        };
        let own = channel(name, 0, conversion, [0, 0, kind, 8]);
        let time = channel("t", own, 0, [2, 1, FLOAT, 0]);
        let bytes = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let records: Vec<u64> = samples.iter().flat_map(|&(time, bits)| [time.to_bits(), bits]).collect();
        let data = self.add("DT", &[], &bytes(&records));
        let group = self.add("CG", &[0, time, 0, 0, 0, 0], &bytes(&[0, samples.len() as u64, 0, 16]));
        let next = u64::from_le_bytes(*self.0[88..].first_chunk().unwrap());
        let first = self.add("DG", &[next, group, data, 0], &[0; 8]);
        self.0[64..96].copy_from_slice(&[&b"##HD\0\0\0\0"[..], &bytes(&[104, 6, first])].concat());
        self
    }

    fn with_speed(self) -> Self {
        self.group("speed", FLOAT, 0, &[0.0, 1.0, 2.0, 3.0, 4.0, 9.0].map(|time: f64| (time, time.to_bits())))
    }
}

#[test]
fn a_gear_jumps_and_holds_to_the_end_whatever_it_feeds() {
    let file = Blocks::new().group("gear", UNSIGNED, 0, &[(0.0, 1), (2.0, 3)]).with_speed();
    let table = read_bytes(&file.0, &[("gear", Need::Finite), ("speed", Need::Finite)]).unwrap();
    let time = [0.0, 1.0, 2.0, 2.0, 3.0, 4.0, 9.0];
    assert_eq!(cells(&table), [time, [1.0, 1.0, 1.0, 3.0, 3.0, 3.0, 3.0], time]);
}

#[test]
fn a_named_value_beside_a_scale_is_a_number_only_if_the_scale_keeps_it() {
    let pedal = |named: u64| {
        let mut file = Blocks::new();
        let links = [file.text("Released"), file.conversion(1, &[], &[0.0, 0.5])];
        let conversion = file.conversion(7, &links, &[named as f64]);
        speed(file.group("speed", UNSIGNED, conversion, &[(0.0, 80), (1.0, named), (2.0, 80)]).0)
    };
    assert_eq!(cells(&pedal(0).unwrap())[1], [40.0, 0.0, 40.0]);
    assert!(pedal(255).unwrap_err().contains("`speed` has no number around 1 s"));
}

#[test]
fn a_formula_is_applied_or_refused_by_name() {
    let converted = |formula: &str| {
        let mut file = Blocks::new();
        let text = file.text(formula);
        let conversion = file.conversion(3, &[text], &[]);
        speed(file.group("speed", UNSIGNED, conversion, &[(0.0, 0), (1.0, 4)]).0)
    };
    assert_eq!(cells(&converted("pow(X - 1, 2)").unwrap())[1], [1.0, 9.0]);
    assert!(converted("gamma(X)").unwrap_err().contains("`speed` is converted by a rule that is not understood"));
}

#[test]
fn a_text_channel_is_no_column_unless_it_is_asked_for() {
    let file = Blocks::new().group("log", TEXT, 0, &[(0.0, 65)]).with_speed();
    assert_eq!(read_bytes(&file.0, &[]).unwrap().names().collect::<Vec<_>>(), ["time", "speed"]);
    assert!(read_bytes(&file.0, &[("log", Need::AsWritten)]).unwrap_err().contains("`log` is text"));
}
