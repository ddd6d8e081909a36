PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/^\#define NMT_VERSION "\(.*\)"/\1/p' user/*/*.h)

.PHONY: install uninstall deb

INSTALLER = BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' \
	VERSION='$(VERSION)' scripts/install

install: all
	$(INSTALLER)

uninstall:
	$(INSTALLER) --remove

deb: all
	BUILD='$(BUILD)' VERSION='$(VERSION)' scripts/make-deb
