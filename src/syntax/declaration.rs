//! What a file declares.

use super::words::Span;

#[derive(Debug, Clone)]
pub struct Declaration {
    pub kind: Kind,
    pub name: Span,
    /// The whole of it, without its documentation.
    pub span: Span,
    /// False for a prototype, an abstract method or an `extern` variable.
    pub has_body: bool,
    /// The owners that it names itself, outermost first: `Circle` in `Circle::area`.
    pub qualifiers: Vec<Span>,
    /// The names of its supertypes, or of the type that it is another name for.
    pub bases: Vec<usize>,
    /// The function or block outside which it cannot be named.
    pub local_to: Option<Span>,
    /// It belongs to a type or an object.
    pub is_member: bool,
    /// It is written inside a function, like the methods of a test's stub.
    pub is_nested: bool,
    /// The index of the declaration around it.
    pub(super) parent: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Function,
    Method,
    Constructor,
    /// A method that is used like a field.
    Accessor,
    Macro,
    Class,
    Struct,
    Interface,
    Enum,
    Alias,
    TypeParameter,
    /// A block that adds members to a type that is declared elsewhere.
    Impl,
    Namespace,
    Module,
    EnumMember,
    Field,
    /// Of a record literal.
    Key,
    Constant,
    Variable,
    Parameter,
    /// A test that has a title in place of a name.
    Test,
}

impl Declaration {
    /// With nothing known of its surroundings.
    pub fn bare(kind: Kind, name: Span, span: Span) -> Self {
        let (qualifiers, bases, local_to, is_nested, parent) = Default::default();
        let is_member = matches!(kind, Kind::Field | Kind::Method);
        Self { kind, name, span, has_body: true, qualifiers, bases, local_to, is_member, is_nested, parent }
    }
}

impl Kind {
    /// From what follows `@define.` in a query.
    pub(super) fn of_capture(name: &str) -> Option<Self> {
        Some(match name {
            "function" => Self::Function,
            "method" => Self::Method,
            "accessor" => Self::Accessor,
            "macro" => Self::Macro,
            "class" => Self::Class,
            "struct" => Self::Struct,
            "interface" => Self::Interface,
            "enum" => Self::Enum,
            "alias" => Self::Alias,
            "typeParameter" => Self::TypeParameter,
            "impl" => Self::Impl,
            "namespace" => Self::Namespace,
            "module" => Self::Module,
            "enumMember" => Self::EnumMember,
            "field" => Self::Field,
            "key" => Self::Key,
            "constant" => Self::Constant,
            "variable" => Self::Variable,
            "parameter" => Self::Parameter,
            "test" => Self::Test,
            _ => return None,
        })
    }

    /// The nearest of LSP's symbol kinds.
    pub fn name(self) -> &'static str {
        match self {
            Self::Function | Self::Test => "function",
            Self::Method => "method",
            Self::Constructor => "constructor",
            Self::Macro => "macro",
            Self::Class | Self::Alias => "class",
            Self::Struct => "struct",
            Self::Interface => "interface",
            Self::Enum => "enum",
            Self::TypeParameter => "typeParameter",
            Self::Impl => "object",
            Self::Namespace => "namespace",
            Self::Module => "module",
            Self::EnumMember => "enumMember",
            Self::Field => "field",
            Self::Accessor | Self::Key => "property",
            Self::Constant => "constant",
            Self::Variable | Self::Parameter => "variable",
        }
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Constructor | Self::Accessor | Self::Test)
    }

    pub fn is_type(self) -> bool {
        matches!(self, Self::Class | Self::Struct | Self::Interface | Self::Enum | Self::Alias)
    }

    /// Whether what it declares inside are its members.
    pub fn has_members(self) -> bool {
        self.is_type() || self == Self::Impl
    }

    pub fn is_value(self) -> bool {
        matches!(self, Self::Field | Self::Key | Self::Constant | Self::Variable | Self::Parameter)
    }

    /// Whether it brings a name into being, as an `impl` block and a test's title do not.
    pub fn is_named(self) -> bool {
        !matches!(self, Self::Impl | Self::Test)
    }
}
