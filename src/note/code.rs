//! The kinds of notes. Each is written in capitals, as in `TIME_LIMIT`.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[expect(clippy::enum_variant_names, reason = "users see `EMPTY_CODE`")]
pub enum Code {
    Abridged,
    AmbiguousSymbol,
    BrokenCompilationDatabase,
    CheckerFailed,
    CheckerMissing,
    DaemonUnavailable,
    Decided,
    DeclaredInDependency,
    Derived,
    DestinationExists,
    EditedSince,
    EditDisplaced,
    EmptyCode,
    EmptyFragment,
    EmptySymbol,
    FilesChanged,
    FileNotChecked,
    FileNotFound,
    FragmentApproximate,
    FragmentFallback,
    GeneratedFile,
    ImportCycle,
    InputTooLarge,
    InvalidName,
    InvalidParameter,
    InvalidSymbol,
    InUse,
    Mentions,
    MissingCompilationDatabase,
    MoreMentions,
    MultipleMatches,
    NamedInStrings,
    NameCollision,
    NotApplied,
    NotChecked,
    NotFollowed,
    NotInProject,
    NotMovable,
    NotRenameable,
    NotSearched,
    NotSeparable,
    NotTried,
    NotUtf8,
    NoBaseline,
    NoBody,
    NoCommit,
    NoCompilationDatabase,
    NoMatches,
    NoServer,
    OtherUses,
    OutsideProject,
    PartlyWritten,
    ProjectNotLoaded,
    ReadinessUnknown,
    Recovered,
    ServerBusy,
    ServerError,
    ServerRestarted,
    ServerUnavailable,
    StoppedEarly,
    SymbolNotInFragment,
    SymbolNotUniqueInFragment,
    TimeLimit,
    UnknownRevision,
    Unresolved,
    UnsavedChanges,
    UnsupportedOperation,
    Unverified,
    WouldBreak,
    WriteFailed,
}

impl Code {
    /// The one that is written so.
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
