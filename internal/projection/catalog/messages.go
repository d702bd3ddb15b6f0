package catalog

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
)

const messagesFolder = "messages/"

// messagePage describes one message, however many channels and contracts refer to it.
type messagePage struct {
	*contract.Message
	// Owner is the application whose document defines the message. It is nil for a message in a shared file.
	Owner *Node
	// File is the file that defines the message, from the bundle's folder.
	File     string
	Channels []carrierRow

	path string
}

// carrierRow is a channel that carries a message, and what the channel's application does with the message there.
type carrierRow struct {
	Channel         *Node
	ContentType     string
	Sends, Receives []string
}

// messageKey is equal for all references to one message.
type messageKey struct {
	name      string
	definedAt finding.Position
}

func keyOf(m *contract.Message) messageKey { return messageKey{name: m.Name, definedAt: m.DefinedAt()} }

// addMessagePages makes a page for each message that a channel carries.
func (s *pageWriter) addMessagePages(bundle *contract.Bundle) {
	owners := map[string]*Node{}
	for _, c := range bundle.Contracts {
		owners[c.Position.File] = s.Node(applicationID(c.ID))
	}
	byKey := map[messageKey]*messagePage{}
	for _, c := range bundle.Contracts {
		sends, receives := operationsByMessage(c)
		for _, channel := range c.Channels {
			for _, m := range channel.Messages {
				page := byKey[keyOf(m)]
				if page == nil {
					page = &messagePage{Message: m, Owner: owners[m.DefinedAt().File], File: m.File()}
					byKey[keyOf(m)], s.messagePages = page, append(s.messagePages, page)
				}
				use := messageUse{channel: channel, message: keyOf(m)}
				page.Channels = append(page.Channels, carrierRow{
					Channel: s.Node(descriptor.ChannelID(channel)), ContentType: m.ContentType, Sends: sends[use], Receives: receives[use],
				})
				s.Node(descriptor.MessageID(channel, m)).Message.page = page
			}
		}
	}
	s.nameMessagePages()
}

// nameMessagePages files each page under its owner or, without one, under the first application that carries it.
func (s *pageWriter) nameMessagePages() {
	byApplication := map[*Node][]*messagePage{}
	for _, page := range s.messagePages {
		app := page.Owner
		if app == nil {
			app = page.Channels[0].Channel.Owner
		}
		byApplication[app] = append(byApplication[app], page)
	}
	for app, pages := range byApplication {
		names := fileNames(pages, func(page *messagePage) (name, id string) {
			return page.Name, descriptor.ID(page.File, page.Channels[0].Channel.ID, page.Key)
		})
		for i, page := range pages {
			page.path = messagesFolder + s.slugs[app] + "/" + names[i] + ".md"
		}
	}
}

type messageUse struct {
	channel *contract.Channel
	message messageKey
}

// operationsByMessage returns the keys of the operations that send and that receive each message. A reply goes the other way.
func operationsByMessage(c *contract.Contract) (sends, receives map[messageUse][]string) {
	sends, receives = map[messageUse][]string{}, map[messageUse][]string{}
	note := func(in map[messageUse][]string, o *contract.Operation, channel *contract.Channel, messages []*contract.Message) {
		for _, m := range messages {
			if use := (messageUse{channel: channel, message: keyOf(m)}); !slices.Contains(in[use], o.Key) {
				in[use] = append(in[use], o.Key)
			}
		}
	}
	for _, o := range c.Operations {
		forward, back := sends, receives
		if o.Action == contract.Receive {
			forward, back = receives, sends
		}
		note(forward, o, o.Channel, o.Messages)
		if o.Reply != nil {
			note(back, o, o.Reply.Channel, o.Reply.Messages)
		}
	}
	return sends, receives
}
