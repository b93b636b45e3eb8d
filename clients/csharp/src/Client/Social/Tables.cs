namespace Worldmesh.Social
{
    /// <summary>The names of the social services' tables and kinds of record.</summary>
    internal static class Tables
    {
        public const string PartyKind = "social_party";
        public const string GuildKind = "social_guild";

        public const string Contact = "social_contact";
        public const string Invitation = "social_invitation";
        public const string Letter = "social_letter";
        public const string Listing = "social_listing";
        public const string Line = "social_line";
        public const string Member = "social_guild_member";
        public const string Application = "social_guild_application";
        public const string BankItem = "social_bank_item";
    }
}
