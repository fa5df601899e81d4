//! gopls answers with an error about a file that no build takes in.

use super::Quirks;
use crate::backend::Fault;

pub struct Gopls;

impl Quirks for Gopls {
    fn is_left_out(&self, fault: &Fault) -> bool {
        matches!(fault, Fault::Refused { why, .. } if why.starts_with("no package"))
    }
}
