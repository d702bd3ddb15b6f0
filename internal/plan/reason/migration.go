package reason

import "github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"

// Why the provider cannot migrate a row, and what a migration under way makes of other rows.
var (
	NoProcedure          = define(verdict.MigrationRequired, "no-procedure")
	MigrationNeedsServer = define(verdict.MigrationRequired, "migration-needs-server")
	MigrationNotAlone    = define(verdict.MigrationRequired, "migration-not-alone")
	MigrationRemote      = define(verdict.MigrationRequired, "migration-remote")
	CopyNotOurs          = define(verdict.MigrationRequired, "copy-not-ours")
	CopyCannotFollow     = define(verdict.MigrationRequired, "copy-cannot-follow")
	CopyElsewhere        = define(verdict.MigrationRequired, "copy-elsewhere")
	CopyHoldsMessages    = define(verdict.MigrationRequired, "copy-holds-messages")
	RenameCosts          = define(verdict.MigrationRequired, "rename-costs")
	CopyChangesToo       = define(verdict.MigrationRequired, "copy-changes-too")
	FormerNameInUse      = define(verdict.MigrationRequired, "former-name-in-use")
	StartNotOurs         = define(verdict.MigrationRequired, "start-not-ours")
	OriginCannotWait     = define(verdict.MigrationRequired, "origin-cannot-wait")
	ConsumersWouldExpire = define(verdict.MigrationRequired, "consumers-would-expire")
	ConsumerCannotMove   = define(verdict.MigrationRequired, "consumer-cannot-move")
	ConsumerDoesNotFit   = define(verdict.MigrationRequired, "consumer-does-not-fit")

	Renamed    = define(verdict.MigrationRequired, "renamed")
	Unfinished = define(verdict.MigrationRequired, "unfinished")
	RollsBack  = define(verdict.MigrationRequired, "rolls-back")

	MigrationUnderWay = define(verdict.Blocked, "migration-under-way")
	MigrationDiffers  = define(verdict.Blocked, "migration-differs")
	JournalsUnread    = define(verdict.Unobserved, "journals-unread")
	RenamedTo         = define(verdict.Release, "renamed-to")
	MovesWith         = define(verdict.Held, "moves-with")
)

// What can stop a migration.
var (
	UnusedMigration    = define("", "unused-migration")
	NoRoomToMigrate    = define("", "no-room-to-migrate")
	ReplicaUnhealthy   = define("", "replica-unhealthy")
	MessageDoesNotFit  = define("", "message-does-not-fit")
	MigrationLocked    = define("", "migration-locked")
	PullsOutstanding   = define("", "pulls-outstanding")
	WouldRepeat        = define("", "would-repeat")
	CopyStalled        = define("", "copy-stalled")
	CopyDiffers        = define("", "copy-differs")
	SuccessorLacks     = define("", "successor-lacks")
	ConsumerMisplaced  = define("", "consumer-misplaced")
	NameTaken          = define("", "name-taken")
	OriginalVanished   = define("", "original-vanished")
	MigrationCompleted = define("", "migration-completed")
)
