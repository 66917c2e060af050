//! The code between steps.

use wavelift_mir::Liveness;

use crate::code::Code;
use crate::pressure::Pressure;

/// Code with its analyses.
#[derive(Clone)]
pub struct State<'c> {
    pub code: Code<'c>,
    pub liveness: Liveness,
    pub pressure: Pressure,
}

impl<'c> State<'c> {
    pub fn new(code: Code<'c>) -> State<'c> {
        let liveness = code.liveness();
        State { pressure: Pressure::new(&code, &liveness), liveness, code }
    }

    pub fn refresh(&mut self) {
        self.liveness = self.code.liveness();
        self.pressure = Pressure::new(&self.code, &self.liveness);
    }

    /// Runs a step that says whether it changed anything.
    pub fn update(&mut self, step: impl FnOnce(&mut Code, &Liveness, &Pressure) -> bool) {
        if step(&mut self.code, &self.liveness, &self.pressure) {
            self.refresh();
        }
    }
}
