//! `#[derive(Fields)]`. This crate is internal: a game takes the macro from `worldmesh`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Field, Fields, Ident, LitStr};

/// Changes are tracked as the bits of a `u64`.
const MAX_FIELDS: usize = 64;

/// Declares a struct's fields to the engine. The trait of the same name has the details.
#[proc_macro_derive(Fields, attributes(field, fields))]
pub fn derive_fields(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(expand).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: DeriveInput) -> syn::Result<TokenStream> {
    let target = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let name = name_of(&input)?;
    let fields = fields_of(&input)?;
    let declarations =
        fields.iter().map(|field| declare(field)).collect::<syn::Result<Vec<_>>>()?;
    let members: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let indices: Vec<_> = (0..fields.len()).collect();
    // Spanned, so that a type which lacks a trait is blamed where it is written.
    let copies = fields.iter().zip(&indices).map(|(Field { ident, ty, .. }, index)| {
        quote_spanned!(ty.span()=> ::worldmesh::derived::copy_change(&self.#ident, &mut to.#ident, #index))
    });
    Ok(quote! {
        impl #parameters ::worldmesh::Fields for #target #arguments #bounds {
            const NAME: &'static str = #name;
            const FIELDS: &'static [::worldmesh::derived::Field] = &[#(#declarations),*];

            fn value(&self, index: usize) -> &dyn ::worldmesh::derived::Value {
                match index {
                    #(#indices => &self.#members,)*
                    _ => ::std::unreachable!("the engine asks only for declared fields"),
                }
            }

            fn value_mut(&mut self, index: usize) -> &mut dyn ::worldmesh::derived::Value {
                match index {
                    #(#indices => &mut self.#members,)*
                    _ => ::std::unreachable!("the engine asks only for declared fields"),
                }
            }

            #[inline]
            fn copy_changes(&self, to: &mut Self) -> u64 {
                let _ = &to;
                0 #(| #copies)*
            }
        }
    })
}

fn fields_of(input: &DeriveInput) -> syn::Result<Vec<&Field>> {
    let problem = match &input.data {
        Data::Struct(data) if data.fields.len() > MAX_FIELDS => {
            format!("has at most {MAX_FIELDS} fields: group some in a struct of their own")
        }
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => {
            return Ok(data.fields.iter().collect());
        }
        _ => "must be a struct with named fields, since saves go by name".into(),
    };
    Err(Error::new(input.ident.span(), format!("a type that derives `Fields` {problem}")))
}

/// What `#[fields(name = "...")]` says, or else the struct's name in snake case.
fn name_of(input: &DeriveInput) -> syn::Result<String> {
    let mut name = snake_case(&input.ident.unraw().to_string());
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("fields")) {
        attribute.parse_nested_meta(|meta| {
            if meta.path.is_ident("name") {
                meta.value()?.parse().map(|given: LitStr| name = given.value())
            } else {
                Err(meta.error("expected `name = \"...\"`"))
            }
        })?;
    }
    Ok(name)
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut follows_lowercase = false;
    for letter in name.chars() {
        snake.extend((letter.is_uppercase() && follows_lowercase).then_some('_'));
        snake.extend(letter.to_lowercase());
        follows_lowercase = letter.is_lowercase();
    }
    snake
}

fn declare(field: &Field) -> syn::Result<TokenStream> {
    let mut audience = None;
    let mut is_durable = false;
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("field")) {
        attribute.parse_nested_meta(|meta| {
            let variant = match meta.path.get_ident().map(Ident::to_string).as_deref() {
                Some("everyone") => quote!(Everyone),
                Some("owner") => quote!(Owner),
                Some("server") => quote!(Server),
                Some("durable") => {
                    is_durable = true;
                    return Ok(());
                }
                _ => return Err(meta.error("expected `everyone`, `owner`, `server` or `durable`")),
            };
            match audience.replace(variant) {
                Some(_) => Err(meta.error("give only one of `everyone`, `owner` and `server`")),
                None => Ok(()),
            }
        })?;
    }
    let audience = audience.unwrap_or_else(|| quote!(Server));
    let name = field.ident.as_ref().map(|ident| ident.unraw().to_string());
    let ty = &field.ty;
    let type_name = ty.to_token_stream().to_string().replace(' ', "");
    Ok(quote! {
        ::worldmesh::derived::Field {
            name: #name,
            type_name: #type_name,
            probe: ::worldmesh::derived::TypeProbe::of::<#ty>(),
            audience: ::worldmesh::derived::Audience::#audience,
            is_durable: #is_durable,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_named_after_its_struct_unless_it_says_otherwise() {
        let name = |input| name_of(&syn::parse2(input).unwrap()).unwrap();
        assert_eq!(name(quote! { struct CaveTroll; }), "cave_troll");
        assert_eq!(name(quote! { struct NPC; }), "npc");
        assert_eq!(name(quote! { #[fields(name = "orc")] struct Grunt; }), "orc");
    }

    #[test]
    fn a_wrong_declaration_is_told_what_is_expected() {
        for (input, expected) in [
            (quote! { struct A(u8); }, "named fields"),
            (quote! { enum A {} }, "named fields"),
            (quote! { struct A { #[field(public)] a: u8 } }, "expected `everyone`"),
            (quote! { struct A { #[field(owner, everyone)] a: u8 } }, "only one"),
        ] {
            let error = expand(syn::parse2(input).unwrap()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
