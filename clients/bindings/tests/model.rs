//! The names and types that every language is given. Each client's own tests compile what is written from them.

mod awkward;

use worldmesh_bindings::{Case, GameTypes, Language, MARK, Scope, Shape, Type};

#[test]
fn each_definition_is_named_as_in_rust_or_after_where_it_is_found() {
    let game = GameTypes::of(&awkward::schema());
    let identifiers = Vec::from_iter(game.definitions.iter().map(|it| it.identifier.as_str()));
    let expected =
        "Command CommandAim Node Game Page Object Color Empty Never ColorsPage BankCommand";
    assert_eq!(identifiers.join(" "), expected);
}

#[test]
fn ids_options_and_types_that_hold_themselves_keep_their_meaning() {
    let game = GameTypes::of(&awkward::schema());
    let members = |identifier: &str| {
        let definition = game.definitions.iter().find(|it| it.identifier == identifier);
        let Some(Shape::Struct(members)) = definition.map(|it| &it.shape) else { panic!() };
        Vec::from_iter(members.iter().map(|it| it.value.clone()))
    };
    let node = || Box::new(Type::Defined(2));
    assert_eq!(members("CommandAim")[1], Type::Option(Type::Id.into()));
    assert_eq!(
        members("Node"),
        [Type::Option(node()), Type::List(node()), Type::List(Type::Any.into())]
    );
    assert_eq!(members("Object")[9], Type::Option(Type::Unsigned(32).into()));
    assert!(game.record.iter().all(|field| field.name != "secret"));
}

#[test]
fn any_name_becomes_an_identifier_of_its_own() {
    let mut scope = Scope::without(["class"]);
    let names = ["class", "hit_points", "hitPoints", "2nd", "größe", "", "\"\n"];
    let identifiers = names.map(|name| scope.claim(Case::Snake.apply(name)));
    assert_eq!(
        identifiers,
        ["class_", "hit_points", "hit_points_", "n_2nd", "gr_u00f6_u00df_e", "n", "n_"]
    );
}

#[test]
fn every_file_is_marked_as_generated() {
    for language in Language::NAMES.into_iter().filter_map(Language::named) {
        let files = language.write(&awkward::schema());
        assert!(!files.is_empty(), "{language:?}");
        for file in files {
            assert!(
                file.text.lines().next().is_some_and(|line| line.contains(MARK)),
                "{}",
                file.name
            );
            assert!(file.name.ends_with(language.extension()));
        }
    }
}
