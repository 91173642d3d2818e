from diva_platform.schemas.base import PagedSchema, ReplySchema, choice, integer, list_of, string, time, uri
from diva_platform.store.models import TeamStatus


class TeamSchema(ReplySchema):
    name = string("That of its founder's account.", source="account.name")
    status = choice(TeamStatus)
    accounts = list_of(string(), "Those that act for it, its founder's first.")
    invited = list_of(string(), "The accounts that have not answered its invitation.")
    members = list_of(string(), "People's names.")
    affiliations = list_of(string())
    contact = string()
    tasks = list_of(string(), "Those that it takes part in. Empty for all.")
    rules_accepted_at = time(null=True)
    submissions = integer("How many of its entries are neither rejected, withdrawn nor disqualified.")
    submissions_url = uri()
    created_at = time()


class DecidedTeamSchema(TeamSchema):
    warnings = list_of(string())


class TeamPageSchema(PagedSchema):
    teams = list_of(TeamSchema)


class InvitationSchema(ReplySchema):
    team = string(source="account.name")


class InvitationPageSchema(PagedSchema):
    invitations = list_of(InvitationSchema)
