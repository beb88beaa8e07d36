//! An instance's variables by name, and its ports as rows of cells.

use std::collections::HashMap;
use std::sync::Arc;

use super::batch::Batch;
use super::ports::{Access, Group, Ports, Remembered};
use super::{Clocks, Direct, Instance, constants};
use crate::fmu::{Causality, Description, Initial, ModelError, Part, Setup, Ticked, Type, Value, Variable};
use crate::table::{Kind, Texts};

pub struct Variables {
    description: Arc<Description>,
    /// The structural parameters that were set, which size the arrays.
    sizes: Vec<(String, Value)>,
    /// What was set. One element of an array can only be set with all the others.
    assigned: HashMap<(Type, u32), Vec<Value>>,
    /// Kept for the strings that FMUs point into.
    assigned_strings: HashMap<u32, Batch>,
    /// The unconnected inputs. After initialisation it is empty, unless the FMU has lost one of their values in that.
    constants: Vec<(String, Value)>,
    inputs: Ports,
    outputs: Ports,
    /// The places of the outputs that are noted at ticks.
    watched: Vec<usize>,
    /// What has been noted and not yet asked for, now and at the saved state.
    ticked: [Ticked; 2],
}

impl Variables {
    /// Sets the parameters, and leaves the instance in initialisation mode.
    ///
    /// Each is set in every mode that allows it: some FMUs read their parameters in a set-up call, and others reset them.
    pub fn initialise(
        instance: &mut Instance,
        description: &Arc<Description>,
        setup: &Setup,
        tolerance: Option<f64>,
    ) -> Result<Self, ModelError> {
        let of = |wanted: fn(&Variable) -> bool| -> Vec<(String, Value)> {
            let is_wanted = |name| description.locate(name, &setup.parameters).is_some_and(|(found, _)| wanted(found));
            setup.parameters.iter().filter(|(name, _)| is_wanted(name)).cloned().collect()
        };
        for (name, _) in &setup.parameters {
            locate(description, name, &setup.parameters)?;
        }
        let structural = of(|variable| variable.causality == Causality::StructuralParameter);
        if let Some(reason) = description.oversized(&structural) {
            return Err(ModelError::Load(reason));
        }
        let (assigned, assigned_strings, constants, inputs, outputs, watched, ticked) = Default::default();
        let sizes = structural.clone();
        let mut this = Self {
            description: description.clone(),
            sizes,
            assigned,
            assigned_strings,
            constants,
            inputs,
            outputs,
            watched,
            ticked,
        };
        if !structural.is_empty() {
            instance.configure(|instance| this.assign(instance, &structural))?;
        }
        let early = of(|variable| !matches!(variable.causality, Causality::StructuralParameter | Causality::Input));
        this.assign(instance, &early)?;
        if instance.set_up_experiment(setup, tolerance)? {
            this.assign(instance, &early)?;
        }
        instance.enter_initialization(setup, tolerance)?;
        let exact = of(|v| v.initial == Some(Initial::Exact) && v.causality != Causality::StructuralParameter);
        instance.optionally(|instance| this.assign(instance, &exact))?;
        let open = constants::open(description, setup);
        instance.optionally(|instance| this.assign(instance, &open))?;
        this.constants = [open, constants::given(description, setup)].concat();
        this.assign(instance, &of(|variable| variable.causality == Causality::Input && variable.ty != Type::Clock))?;
        let has_clocks = description.has_event_mode(setup.interface);
        (this.inputs, this.outputs) = (this.ports(&setup.inputs, has_clocks)?, this.ports(&setup.outputs, has_clocks)?);
        Ok(this)
    }

    fn ports(&self, names: &[String], has_clocks: bool) -> Result<Ports, ModelError> {
        let mut ports = Ports::default();
        for name in names {
            let (variable, element) = locate(&self.description, name, &self.sizes)?;
            if element.is_none() && !variable.shape.is_empty() {
                return Err(unusable(name, "it is an array; name one of its elements"));
            }
            ports.push(&self.description, variable, element.unwrap_or(0), has_clocks, || self.current(variable));
        }
        Ok(ports)
    }

    /// What a variable was last given, or else its start value.
    fn current(&self, variable: &Variable) -> Vec<Value> {
        self.assigned.get(&(variable.ty, variable.reference)).cloned().unwrap_or_else(|| {
            let zero = || if variable.ty.kind() == Kind::Text { Value::Text(String::new()) } else { Value::Integer(0) };
            let start = |element| variable.start_of(element).cloned().unwrap_or_else(zero);
            (0..self.description.length(variable, &self.sizes)).map(start).collect()
        })
    }

    /// In initialisation mode, where every port may be set and read.
    pub fn exchange(
        &mut self,
        instance: &mut Instance,
        inputs: Option<&[f64]>,
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        if let Some(inputs) = inputs {
            self.take_inputs(inputs, texts);
            self.inputs.groups.iter_mut().filter(|it| !it.are_frames()).try_for_each(|group| group.send(instance))?;
        }
        let mut clocked = self.outputs.groups.iter_mut().filter(|group| group.is_clocked() && !group.are_frames());
        clocked.try_for_each(|group| group.read(instance))?;
        self.get_outputs(instance, outputs, texts)
    }

    /// In initialisation mode: see [`Model::exchange_part`](crate::fmu::Model::exchange_part).
    pub fn exchange_part(
        &mut self,
        instance: &mut Instance,
        part: &Part,
        inputs: &[f64],
        outputs: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        for group in self.inputs.groups.iter_mut().filter(|group| !group.are_frames()) {
            group.take_part(inputs, texts, |place| part.inputs.get(place) == Some(&true));
            group.send(instance)?;
        }
        for group in self.outputs.groups.iter_mut().filter(|group| !group.are_frames()) {
            group.read_part(instance, |place| part.outputs.get(place) == Some(&true))?;
            group.publish(outputs, texts);
        }
        Ok(())
    }

    /// On leaving initialisation, where some FMUs clear their inputs. Only those get their constants with every step.
    pub fn check_constants(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        let mut is_lost = false;
        instance.optionally(|instance| {
            self.constants
                .iter()
                .try_for_each(|(name, value)| self.get(instance, name).map(|now| is_lost |= now != *value))
        })?;
        if !is_lost {
            self.constants.clear();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn renew_constants(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        if self.constants.is_empty() { Ok(()) } else { self.set_constants(instance) }
    }

    #[cold]
    fn set_constants(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        let constants = std::mem::take(&mut self.constants);
        let result = self.assign(instance, &constants);
        self.constants = constants;
        result
    }

    /// Notes the inputs, and says whether one has changed that does not wait for a clock.
    pub fn take_inputs(&mut self, row: &[f64], texts: &Texts) -> bool {
        let changes = self.inputs.groups.iter_mut().map(|group| group.take(row, texts) && !group.is_clocked());
        changes.fold(false, |any, is_changed| any | is_changed)
    }

    /// Sets the inputs that do not wait for a clock.
    pub fn send_inputs(&mut self, instance: &mut Instance) -> Result<(), ModelError> {
        self.renew_constants(instance)?;
        self.inputs.groups.iter_mut().filter(|group| !group.is_clocked()).try_for_each(|group| group.send(instance))
    }

    /// Hands the counts that the clocks among the inputs were given on to those clocks.
    ///
    /// A count comes with one value for each input, so it cannot bring several ticks of a clock that has connected inputs.
    pub fn give_ticks(&self, clocks: &mut Clocks) -> Result<(), ModelError> {
        for Group { batch, .. } in self.inputs.groups.iter().filter(|group| group.access == Access::Never) {
            batch.references.iter().zip(&batch.cells).for_each(|(&clock, &count)| clocks.give(clock, count));
        }
        let backlog = self.inputs.groups.iter().find_map(|group| match &group.access {
            Access::Clocked(own) => clocks.with_backlog(own),
            _ => None,
        });
        backlog.map_or(Ok(()), |(clock, ticks)| {
            Err(ModelError::Unsupported(format!(
                "take {ticks} ticks of its clock `{clock}` in one step, since it would get only the last one's inputs; \
                 feed it from a clock and not from a count, or choose a `step` in which the count rises by one at most"
            )))
        })
    }

    /// Reads the outputs. A clocked one keeps the value of its last tick.
    pub fn get_outputs(
        &mut self,
        instance: &mut Instance,
        row: &mut [f64],
        texts: &mut Texts,
    ) -> Result<(), ModelError> {
        for group in &mut self.outputs.groups {
            if !group.is_clocked() {
                group.read(instance)?;
            }
            group.publish(row, texts);
        }
        Ok(())
    }

    /// In event mode, once the input clocks are activated: sets and reads the variables of every active clock.
    pub fn exchange_clocked(&mut self, instance: &mut Instance, clocks: &mut Clocks) -> Result<(), ModelError> {
        let is_active =
            |group: &Group, clocks: &Clocks| matches!(&group.access, Access::Clocked(own) if clocks.is_any_active(own));
        let (first, rest): (Vec<_>, Vec<_>) = self.inputs.groups.iter_mut().partition(|group| is_active(group, clocks));
        first.into_iter().try_for_each(|group| group.send(instance))?;
        // Whether an output clock ticks may depend on those inputs, and further inputs may belong to that clock.
        clocks.read(instance)?;
        rest.into_iter().filter(|group| is_active(group, clocks)).try_for_each(|group| group.send(instance))?;
        if self.outputs.groups.iter().any(|group| is_active(group, clocks)) {
            instance.evaluate_discrete_states()?;
        }
        for group in &mut self.outputs.groups {
            if is_active(group, clocks) {
                group.read(instance)?;
            } else if group.access == Access::Never {
                let Batch { references, cells, .. } = &mut group.batch;
                references.iter().zip(cells).for_each(|(&clock, count)| *count = clocks.ticks(clock));
            }
        }
        Ok(())
    }

    /// After the discrete states were updated, while `clocks` still knows which were active in that round.
    pub fn note_ticks(&mut self, instance: &mut Instance, clocks: &Clocks, time: f64) -> Result<(), ModelError> {
        if self.watched.is_empty() {
            return Ok(());
        }
        let mut values = Vec::new();
        for group in self.outputs.groups.iter_mut().filter(|group| group.has_any(&self.watched)) {
            match &group.access {
                Access::Clocked(own) if !clocks.is_any_active(own) => continue,
                Access::Clocked(_) => {}
                _ if clocks.is_sending() => group.read(instance)?,
                _ => continue,
            }
            group.note(&self.watched, clocks, &mut values, &mut self.ticked[0].texts);
        }
        self.ticked[0].rounds.extend((clocks.is_sending() || !values.is_empty()).then_some((time, values)));
        Ok(())
    }

    /// See [`Model::ticked`](crate::fmu::Model::ticked).
    pub fn ticked(&mut self, watched: &[usize]) -> Ticked {
        watched.clone_into(&mut self.watched);
        std::mem::take(&mut self.ticked[0])
    }

    pub fn direct(&self, instance: &Instance) -> Option<Direct> {
        Direct::of(instance, &self.inputs, &self.outputs)
    }

    pub fn save(&mut self) {
        self.inputs.save();
        self.outputs.save();
        self.ticked[1] = self.ticked[0].clone();
    }

    pub fn restore(&mut self) {
        self.inputs.restore();
        self.outputs.restore();
        self.ticked[0] = self.ticked[1].clone();
    }

    /// Our part of a serialised state.
    pub fn ports_now(&self) -> Vec<Remembered> {
        self.inputs.groups.iter().chain(&self.outputs.groups).map(Group::remembered).collect()
    }

    pub fn set_ports(&mut self, ports: Vec<Remembered>) {
        let groups = self.inputs.groups.iter_mut().chain(&mut self.outputs.groups);
        groups.zip(ports).for_each(|(group, remembered)| group.recall(remembered));
    }

    /// Refuses parameters that the FMU would ignore between steps, perhaps without a word.
    pub fn check_tunable(&self, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        parameters.iter().try_for_each(|(name, _)| match locate(&self.description, name, &self.sizes)?.0 {
            variable if !variable.clocks.is_empty() => Err(unusable(name, "it can change only when its clock ticks")),
            variable if variable.is_tunable() || variable.causality == Causality::Input => Ok(()),
            Variable { causality, variability, .. } => Err(unusable(
                name,
                format!("it cannot change during a run (causality=\"{causality}\", variability=\"{variability}\")"),
            )),
        })
    }

    pub fn assign(&mut self, instance: &mut Instance, parameters: &[(String, Value)]) -> Result<(), ModelError> {
        let description = self.description.clone();
        for (name, given) in parameters {
            let (variable, element) = locate(&description, name, &self.sizes)?;
            if let Some(reason) = variable.why_not_settable() {
                return Err(unusable(name, reason));
            }
            let value = description.accept(name, given, &self.sizes).map_err(|error| unusable(name, error.0))?;
            let mut values = if element.is_some() { self.current(variable) } else { value.elements().to_vec() };
            if let Some(element) = element {
                values[element] = value;
            }
            let (mut batch, mut texts) = (Batch::new(variable.ty, variable.is_negated), Texts::default());
            batch.push(variable.reference, values.iter().map(|value| value.cell(variable.ty.kind(), &mut texts)));
            batch.set(instance, &texts).map_err(|error| unusable(name, format!("on setting it, the FMU {error}")))?;
            self.assigned.insert((variable.ty, variable.reference), values);
            if variable.causality == Causality::Input {
                self.constants.iter_mut().filter(|(own, _)| own == name).for_each(|(_, kept)| *kept = given.clone());
            }
            if variable.ty == Type::String {
                self.assigned_strings.insert(variable.reference, batch);
            }
        }
        Ok(())
    }

    pub fn get(&self, instance: &mut Instance, name: &str) -> Result<Value, ModelError> {
        let (variable, element) = locate(&self.description, name, &self.sizes)?;
        if variable.ty == Type::Clock {
            return Err(unusable(name, "it is a clock"));
        }
        let (mut batch, mut texts) = (Batch::new(variable.ty, variable.is_negated), Texts::default());
        batch.push(variable.reference, vec![0.0; self.description.length(variable, &self.sizes)]);
        batch.get(instance, &mut texts)?;
        let value = |&cell: &f64| match variable.ty.kind() {
            Kind::Real => Value::Real(cell),
            Kind::Integer if variable.ty == Type::Boolean => Value::Boolean(cell != 0.0),
            Kind::Integer => Value::Integer(cell as i64),
            Kind::Int64 => Value::Integer(cell.to_bits().cast_signed()),
            Kind::UInt64 => Value::Unsigned(cell.to_bits()),
            Kind::Text => Value::Text(texts.text(cell).into()),
        };
        Ok(match element.or(variable.shape.is_empty().then_some(0)) {
            Some(element) => value(&batch.cells[element]),
            None => Value::List(batch.cells.iter().map(value).collect()),
        })
    }
}

fn locate<'a>(
    description: &'a Description,
    name: &str,
    sizes: &[(String, Value)],
) -> Result<(&'a Variable, Option<usize>), ModelError> {
    description.locate(name, sizes).ok_or_else(|| unusable(name, "the FMU has no such variable"))
}

fn unusable(name: &str, reason: impl Into<String>) -> ModelError {
    ModelError::Variable { name: name.into(), reason: reason.into() }
}
