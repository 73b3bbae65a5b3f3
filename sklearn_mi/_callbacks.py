"""Report the progress of a fit to ``sklearn.callback`` callbacks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from sklearn.base import BaseEstimator
from sklearn.callback import CallbackContext
from sklearn.callback._callback_support import callback_management_context


def is_observed(estimator: BaseEstimator) -> bool:
    """Return whether ``estimator`` has callbacks, or runs as a task of another."""
    attributes = vars(estimator)
    return "_skl_callbacks" in attributes or "_parent_callback_ctx" in attributes


def report_fit(estimator: BaseEstimator) -> AbstractContextManager[None]:
    """Run the body as the root task of ``estimator``, between setup and teardown."""
    if is_observed(estimator):
        return _report_to_callbacks(estimator)
    # This only deletes the context that ``create_task`` may make.
    manager: AbstractContextManager[None] = callback_management_context(estimator)
    return manager


@contextmanager
def _report_to_callbacks(estimator: BaseEstimator) -> Iterator[None]:
    with callback_management_context(estimator):
        context = estimator._init_callback_context(max_subtasks=None)
        context.call_on_fit_task_begin(estimator=estimator)
        yield
        context.call_on_fit_task_end(estimator=estimator)


def create_task(estimator: BaseEstimator, name: str) -> CallbackContext:
    """Return a new subtask of the running ``report_fit``.

    Call its ``call_on_fit_task_begin`` and ``call_on_fit_task_end``. The latter returns
    whether a callback requests the fit to stop.
    """
    if not hasattr(estimator, "_callback_fit_ctx"):
        estimator._init_callback_context(max_subtasks=None)
    return estimator._callback_fit_ctx.subcontext(task_name=name)


def delegate_task[Component: BaseEstimator](
    task: CallbackContext,
    estimator: BaseEstimator,
    component: Component,
    fit_component: Callable[[Component], object],
) -> tuple[Component, bool]:
    """Run ``fit_component(component)`` as a ``task`` of ``estimator``.

    Return the component, and whether a callback requests the fit to stop.
    """
    with task.propagate_callback_context(component):
        task.call_on_fit_task_begin(estimator=estimator)
        fit_component(component)
        return component, task.call_on_fit_task_end(estimator=estimator)
