"""A window for `render_mode="human"`."""

import pygame
from PIL.Image import Image


class Window:
    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self._title, self._size = title, size
        self._clock = pygame.time.Clock()

    def show(self, picture: Image, frames_per_second: float) -> None:
        # Pygame has one window for the process, which another environment may have closed.
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != self._size:
            screen = pygame.display.set_mode(self._size)
        pygame.display.set_caption(self._title)
        screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(frames_per_second)

    def close(self) -> None:
        pygame.display.quit()
