(comment) @comment
(string_content) @string
(type (string (string_content) @quoted))
(type (binary_operator (string (string_content) @quoted)))
(call function: (_) @_function arguments: (argument_list . (string (string_content) @quoted)) (#match? @_function "(^|\\.)(cast|ForwardRef)$"))
(keyword_argument name: (_) @_name value: (string (string_content) @quoted) (#eq? @_name "bound"))
(subscript value: (_) @_generic subscript: (string (string_content) @quoted) (#match? @quoted "^[A-Z]")
  (#match? @_generic "(^|\\.)([A-Z]\\w*|list|dict|set|frozenset|tuple|type)$") (#not-match? @_generic "Literal$"))
(assignment type: (type) @_type right: (string (string_content) @quoted) (#match? @_type "TypeAlias$"))
(module (expression_statement (_ left: (identifier) @_all right: (_ (string (string_content) @quoted)) (#eq? @_all "__all__"))))

(decorated_definition
  (decorator [(identifier) (attribute)] @_decorator)
  definition: (function_definition name: (_) @name body: (_) @body) @define.accessor
  (#match? @_decorator "(^|[._])(property|setter|getter|deleter)$"))
(function_definition name: (_) @name body: (_) @body) @define.function
(class_definition name: (_) @name body: (_) @body) @define.class
(type_alias_statement left: (_) @name right: (_) @body) @define.alias
(assignment left: (identifier) @name @body) @define.variable
(assignment left: (attribute object: (identifier) @_self attribute: (_) @name @body) (#any-of? @_self "self" "cls")) @define.field
(pattern_list (attribute object: (identifier) @_self attribute: (_) @name @body) @define.field (#eq? @_self "self"))
(as_pattern_target (attribute object: (identifier) @_self attribute: (_) @name @body) @define.field (#eq? @_self "self"))
(for_statement left: (attribute object: (identifier) @_self attribute: (_) @name @body) @define.field (#eq? @_self "self"))
(pattern_list (identifier) @name @body @define.variable)
(tuple_pattern (identifier) @name @body @define.variable)
(list_pattern (identifier) @name @body @define.variable)
(for_statement left: (identifier) @name @body @define.variable)
(for_in_clause left: (identifier) @name @body @define.variable)
(named_expression name: (_) @name @body) @define.variable
(as_pattern alias: (_ (identifier) @name @body @define.variable))
(parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @name @define.parameter)
(lambda_parameters [(identifier) (list_splat_pattern) (dictionary_splat_pattern)] @name @define.parameter)
(typed_parameter . (_) @name) @define.parameter
(default_parameter name: (_) @name) @define.parameter
(typed_default_parameter name: (_) @name) @define.parameter

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(assignment left: (identifier) right: [(identifier) (attribute) (subscript)] @assigned)
(decorated_definition) @wrapper
[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope
(global_statement (identifier) @global)
(nonlocal_statement (identifier) @global)
[(if_statement) (except_clause)] @conditional
((if_statement condition: (_) @_test) @skippable (#match? @_test "sys\\.|os\\.name|platform|version_info|TYPE_CHECKING|^(not )?(False|True|0|[A-Z][A-Z0-9_]+)$"))
(expression_statement (assignment left: [(pattern_list) (tuple_pattern) (list_pattern)])) @wrapper

(call function: [(identifier) (attribute) (parenthesized_expression) (subscript)] @call)
(call function: (call function: (identifier) @call.own) (#eq? @call.own "type"))
(call function: (identifier) @call.own (#eq? @call.own "cls"))
(call function: (attribute attribute: (_) @call.own) (#eq? @call.own "__class__"))
(decorator [(identifier) (attribute)] @call)
(attribute attribute: (_) @member)
(keyword_argument name: (_) @keyword)
(keyword_pattern . (identifier) @member)

[(import_statement) (import_from_statement)] @import
(import_statement name: (_) @module)
(import_from_statement module_name: (_) @module)
(import_from_statement name: (_) @module)
(import_from_statement (wildcard_import)) @wildcard
(aliased_import name: (_) @from alias: (_) @to)

; pytest passes a fixture to the tests and fixtures that have a parameter of its name.
(decorated_definition
  (decorator [(identifier) @_decorator (attribute) @_decorator (call function: (_) @_decorator)])
  definition: (function_definition name: (_) @provider)
  (#match? @_decorator "(^|\\.)fixture$"))
(decorated_definition
  (decorator (call function: (_) @_decorator
    arguments: (argument_list (keyword_argument name: (_) @_name value: (string (string_content) @provider.name @to)))))
  definition: (function_definition name: (_) @from)
  (#match? @_decorator "(^|\\.)fixture$") (#eq? @_name "name"))
(function_definition name: (_) @_name parameters: (parameters [(identifier) @injected (typed_parameter . (identifier) @injected)])
  (#match? @_name "^test"))
(decorated_definition
  (decorator [(identifier) @_decorator (attribute) @_decorator (call function: (_) @_decorator)])
  definition: (function_definition parameters: (parameters [(identifier) @injected (typed_parameter . (identifier) @injected)]))
  (#match? @_decorator "(^|\\.)fixture$"))
(call function: (attribute attribute: (_) @_name) arguments: (argument_list (string (string_content) @injected @quoted))
  (#any-of? @_name "usefixtures" "getfixturevalue"))
[(return_statement (_) @result) (yield (_) @result)]
(function_definition return_type: (_) body: (_) @typed_body)
