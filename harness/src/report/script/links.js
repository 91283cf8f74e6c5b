// The links to the page's sections. The address also holds the reader's choices, so the browser cannot follow them by itself.

import { all } from '#dom';
import { catchUp } from '#pending';
import { addressOf } from '#view';
/** @import { View } from '#view' */

const links = all(document, 'a[href^="#"]', HTMLAnchorElement).map((link) => ({ link, section: link.hash.slice(1) }));

/**
 * Scrolls to a section, and moves the keyboard's focus there.
 * @param {string} section
 */
export function goTo(section) {
  catchUp();
  const target = document.getElementById(section);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
}

/**
 * Makes each link keep the reader's choices.
 * @param {View} view
 */
export function updateLinks(view) {
  links.forEach(({ link, section }) => link.setAttribute('href', addressOf(view, section)));
}

// A link to the address that the page already has changes nothing, and so would go nowhere.
for (const { link, section } of links) {
  link.addEventListener('click', () => link.href === location.href && goTo(section));
}
