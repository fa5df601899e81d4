//! The answer of a rule that may not know.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Maybe {
    Yes,
    No,
    Unknown,
}

impl Maybe {
    pub fn is_yes(self) -> bool {
        self == Self::Yes
    }

    pub fn may_be(self) -> bool {
        self != Self::No
    }

    pub fn known(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Yes)
    }
}

impl From<bool> for Maybe {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}
